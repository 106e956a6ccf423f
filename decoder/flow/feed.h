/* Merges the pieces of all buffers by their order, reading only a little ahead in each. */
#pragma once

#include "decoder/flow/source.h"

struct feed;

struct feed *feed_new(struct source *source);
void feed_free(struct feed *feed);

/* The next pieces, enough to be worth a worker's while, or NULL. The same on every run. */
GPtrArray *feed_next(struct feed *feed);
