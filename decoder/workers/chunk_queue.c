#include "decoder/workers/chunk_queue.h"

#include "core/base/array.h"

enum {
	MAX_READ = 256 << 10, /* a chunk and its path then fit in a core's own cache */
	MIN_READ = 16 << 10,
	READ_AHEAD = 32 << 20, /* over all buffers */
};

/* The chunks that one buffer has ready. */
struct head {
	size_t buffer;
	GPtrArray *chunks;
	uint64_t order;
	kernel_time_t until;
};

static void chunk_free(void *pointer)
{
	struct chunk *chunk = pointer;
	g_byte_array_unref(chunk->bytes);
	g_free(chunk);
}

static void head_free(void *pointer)
{
	struct head *head = pointer;
	g_ptr_array_unref(head->chunks);
	g_free(head);
}

static int compare_heads(const void *left, const void *right, G_GNUC_UNUSED void *unused)
{
	const struct head *a = left, *b = right;
	return COMPARE(a->order, b->order) ?: COMPARE(a->until, b->until) ?:
	       COMPARE(a->buffer, b->buffer);
}

static void read_ahead(struct chunk_queue *queue, size_t buffer)
{
	g_autoptr(GPtrArray) chunks = g_ptr_array_new_with_free_func(chunk_free);
	while (!chunks->len)
		if (!queue->source->read(queue->source, buffer, queue->read_size, chunks))
			return;
	struct head head = {buffer, g_ptr_array_ref(chunks), UINT64_MAX, 0};
	for (size_t i = 0; i < chunks->len; i++) {
		struct chunk *chunk = g_ptr_array_index(chunks, i);
		chunk->buffer = g_ptr_array_index(queue->source->buffers, buffer);
		head.order = MIN(head.order, chunk->order);
		head.until = chunk->until;
	}
	g_sequence_insert_sorted(queue->heads, g_memdup2(&head, sizeof(head)), compare_heads, NULL);
}

void chunk_queue_init(struct chunk_queue *queue, struct source *source, size_t batch_size)
{
	size_t share = READ_AHEAD / MAX(source->buffers->len, 1);
	*queue = (struct chunk_queue){source, CLAMP(share, MIN_READ, MAX_READ), batch_size,
				      g_sequence_new(head_free), 0};
	for (size_t buffer = 0; buffer < source->buffers->len; buffer++)
		read_ahead(queue, buffer);
}

void chunk_queue_clear(struct chunk_queue *queue)
{
	g_sequence_free(queue->heads);
}

static struct head *first_head(const struct chunk_queue *queue)
{
	GSequenceIter *first = g_sequence_get_begin_iter(queue->heads);
	return g_sequence_iter_is_end(first) ? NULL : g_sequence_get(first);
}

static void take_first_head(struct chunk_queue *queue, GPtrArray *batch)
{
	const struct head *head = first_head(queue);
	size_t buffer = head->buffer;
	for (size_t i = 0; i < head->chunks->len; i++)
		queue->bytes_taken +=
			((struct chunk *)g_ptr_array_index(head->chunks, i))->bytes->len;
	g_ptr_array_extend(batch, head->chunks, NULL, NULL);
	g_ptr_array_set_free_func(head->chunks, NULL);
	g_sequence_remove(g_sequence_get_begin_iter(queue->heads));
	read_ahead(queue, buffer);

	const struct head *next = first_head(queue);
	struct chunk *last = g_ptr_array_index(batch, batch->len - 1);
	last->horizon = next ? next->order : UINT64_MAX;
}

GPtrArray *chunk_queue_next(struct chunk_queue *queue)
{
	if (!first_head(queue))
		return NULL;
	GPtrArray *batch = g_ptr_array_new_with_free_func(chunk_free);
	for (uint64_t end = queue->bytes_taken + queue->batch_size;
	     queue->bytes_taken < end && first_head(queue);)
		take_first_head(queue, batch);
	return batch;
}
