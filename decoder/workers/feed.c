#include "decoder/workers/feed.h"

#include "core/base/array.h"

enum {
	MAX_READ = 256 << 10, /* a piece and its path then fit in a core's own cache */
	MIN_READ = 16 << 10,
	READ_AHEAD = 32 << 20, /* over all buffers */
};

/* The pieces that one buffer has ready. */
struct head {
	size_t buffer;
	GPtrArray *pieces;
	uint64_t order;
	kernel_time_t until;
};

struct feed {
	struct source *source;
	size_t read_size, batch_size;
	GSequence *heads;
};

void piece_free(void *pointer)
{
	struct piece *piece = pointer;
	g_byte_array_unref(piece->bytes);
	g_free(piece);
}

static void head_free(void *pointer)
{
	struct head *head = pointer;
	g_ptr_array_unref(head->pieces);
	g_free(head);
}

static int compare_heads(const void *left, const void *right, G_GNUC_UNUSED void *unused)
{
	const struct head *a = left, *b = right;
	return COMPARE(a->order, b->order) ?: COMPARE(a->until, b->until) ?:
	       COMPARE(a->buffer, b->buffer);
}

static void read_ahead(struct feed *feed, size_t buffer)
{
	g_autoptr(GPtrArray) pieces = g_ptr_array_new_with_free_func(piece_free);
	while (!pieces->len)
		if (!feed->source->read(feed->source, buffer, feed->read_size, pieces))
			return;
	struct head head = {buffer, g_ptr_array_ref(pieces), UINT64_MAX, 0};
	for (size_t i = 0; i < pieces->len; i++) {
		struct piece *piece = g_ptr_array_index(pieces, i);
		piece->buffer = g_ptr_array_index(feed->source->buffers, buffer);
		head.order = MIN(head.order, piece->order);
		head.until = piece->until;
	}
	g_sequence_insert_sorted(feed->heads, g_memdup2(&head, sizeof(head)), compare_heads, NULL);
}

struct feed *feed_new(struct source *source, size_t batch_size)
{
	struct feed *feed = g_new(struct feed, 1);
	size_t share = READ_AHEAD / MAX(source->buffers->len, 1);
	*feed = (struct feed){source, CLAMP(share, MIN_READ, MAX_READ), batch_size,
			      g_sequence_new(head_free)};
	for (size_t buffer = 0; buffer < source->buffers->len; buffer++)
		read_ahead(feed, buffer);
	return feed;
}

void feed_free(struct feed *feed)
{
	g_sequence_free(feed->heads);
	g_free(feed);
}

static struct head *first_head(const struct feed *feed)
{
	GSequenceIter *first = g_sequence_get_begin_iter(feed->heads);
	return g_sequence_iter_is_end(first) ? NULL : g_sequence_get(first);
}

/* Returns the number of bytes moved to the batch. */
static size_t take_first_head(struct feed *feed, GPtrArray *batch)
{
	const struct head *head = first_head(feed);
	size_t size = 0, buffer = head->buffer;
	for (size_t i = 0; i < head->pieces->len; i++)
		size += ((struct piece *)g_ptr_array_index(head->pieces, i))->bytes->len;
	g_ptr_array_extend(batch, head->pieces, NULL, NULL);
	g_ptr_array_set_free_func(head->pieces, NULL);
	g_sequence_remove(g_sequence_get_begin_iter(feed->heads));
	read_ahead(feed, buffer);

	const struct head *next = first_head(feed);
	struct piece *last = g_ptr_array_index(batch, batch->len - 1);
	last->horizon = next ? next->order : UINT64_MAX;
	return size;
}

GPtrArray *feed_next(struct feed *feed)
{
	if (!first_head(feed))
		return NULL;
	GPtrArray *batch = g_ptr_array_new_with_free_func(piece_free);
	for (size_t size = 0; size < feed->batch_size && first_head(feed);)
		size += take_first_head(feed, batch);
	return batch;
}
