/* Merges the pieces of all buffers by their order, reading only a little ahead in each. */
#pragma once

#include "decoder/workers/source.h"

struct feed;

struct feed *feed_new(struct source *source, size_t batch_size);
void feed_free(struct feed *feed);

/* The next pieces, about `batch_size` bytes, or NULL. Their order is the same on every run. */
GPtrArray *feed_next(struct feed *feed);
