/* Merges the chunks of all buffers by their order, reading only a little ahead in each. */
#pragma once

#include "decoder/workers/source.h"

struct chunk_queue;

struct chunk_queue *chunk_queue_new(struct source *source, size_t batch_size);
void chunk_queue_free(struct chunk_queue *queue);

/* The next chunks, about `batch_size` bytes, or NULL. Their order is the same on every run. */
GPtrArray *chunk_queue_next(struct chunk_queue *queue);
