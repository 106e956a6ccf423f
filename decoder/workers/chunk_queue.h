/* Merges the chunks of all buffers by their order, reading only a little ahead in each. */
#pragma once

#include "decoder/workers/source.h"

struct chunk_queue {
	struct source *source;
	size_t read_size, batch_size;
	GSequence *heads;
	uint64_t bytes_taken;
};

void chunk_queue_init(struct chunk_queue *queue, struct source *source, size_t batch_size);
void chunk_queue_clear(struct chunk_queue *queue);

/* The next chunks, about `batch_size` bytes, or NULL. Their order is the same on every run. */
GPtrArray *chunk_queue_next(struct chunk_queue *queue);
