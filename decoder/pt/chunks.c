#include "decoder/pt/chunks.h"

#include "decoder/pt/packets.h"

/* Hardware writes a PSB about every 64 MiB at the least, so more without one is damage. */
enum {
	MAX_PSB_DISTANCE = 80 << 20
};

void pt_chunker_clear(void *pointer)
{
	struct pt_chunker *chunker = pointer;
	g_array_unref(chunker->spans);
	g_byte_array_unref(chunker->pending.bytes);
}

static void set_order(struct pt_chunker *chunker)
{
	struct chunk *chunk = &chunker->pending;
	trace_time_t time = pt_read_status(chunk->bytes->data, chunk->bytes->len).time;
	if (!chunker->stream.session->info.clock.valid)
		chunk->order = chunk->until;
	else if (time)
		chunk->order = pt_stream_time(&chunker->stream, time);
}

/* Only padding can come before the PSB with which a buffer begins. */
static bool lacks_first_psb(const struct pt_chunker *chunker, size_t unsynced)
{
	const struct pt_stream *stream = &chunker->stream;
	if (!unsynced || chunker->has_emitted || stream->session->info.is_snapshot ||
	    g_array_index(stream->buffer->payloads, struct payload, 0).position)
		return false;
	struct pt_parser parser = {.bytes = cursor_over(chunker->pending.bytes->data, unsynced)};
	return *parser.bytes.at || pt_parser_next(&parser).kind == PT_BAD || parser.bytes.left;
}

/* Makes a chunk of the pending bytes up to `end`, and keeps those from `keep` for the next. */
static void emit(struct pt_chunker *chunker, size_t keep, size_t end, GPtrArray *chunks)
{
	struct chunk *chunk = &chunker->pending;
	GByteArray *bytes = chunk->bytes;
	GByteArray *kept =
		g_byte_array_append(g_byte_array_new(), bytes->data + keep, bytes->len - keep);
	size_t unsynced = pt_find_psb(bytes->data, keep);
	stats_count_undecoded(&chunker->stream.buffer->stats, unsynced,
			      lacks_first_psb(chunker, unsynced));
	chunker->has_emitted = true;
	if (unsynced < keep) {
		g_byte_array_remove_range(g_byte_array_set_size(bytes, end), 0, unsynced);
		set_order(chunker);
		g_ptr_array_add(chunks, g_memdup2(chunk, sizeof(*chunk)));
	} else {
		g_byte_array_unref(bytes);
	}
	chunk->bytes = kept;
	chunk->ends_in_loss = false;
}

/* Both chunks get the PSB's status packets, whose address tells the first where it ends. */
static bool cut_at(struct pt_chunker *chunker, size_t offset, GPtrArray *chunks)
{
	const GByteArray *bytes = chunker->pending.bytes;
	size_t size = offset ? pt_read_status(bytes->data + offset, bytes->len - offset).size : 0;
	if (size)
		emit(chunker, offset, offset + size, chunks);
	return size;
}

static bool cut_at_last_psb(struct pt_chunker *chunker, size_t from, GPtrArray *chunks)
{
	const GByteArray *bytes = chunker->pending.bytes;
	for (size_t at = bytes->len; at-- > from;)
		if (bytes->data[at] == 0x02 && cut_at(chunker, at, chunks))
			return true;
	return false;
}

static void give_up_waiting(struct pt_chunker *chunker, GPtrArray *chunks)
{
	size_t length = chunker->pending.bytes->len;
	chunker->pending.ends_in_loss = true;
	emit(chunker, length, length, chunks);
}

static bool is_timeless(const struct pt_chunker *chunker)
{
	return !chunker->stream.session->info.clock.valid;
}

static bool replaces_code(const struct pt_chunker *chunker, kernel_time_t after,
			  kernel_time_t until)
{
	return machine_stable_until(chunker->stream.session->machine, after) < until;
}

/* Without time, only the AUX records tell threads and mappings apart, and order the buffers. */
static bool needs_own_chunk(const struct pt_chunker *chunker, const struct pt_span *span)
{
	return is_timeless(chunker) && span->until != chunker->pending.until;
}

static void start_chunk_in(struct pt_chunker *chunker, const struct pt_span *span)
{
	const struct buffer *buffer = chunker->stream.buffer;
	chunker->pending.after = span->after;
	chunker->pending.tid = buffer->cpu == -1 ? buffer->tid : span->tid;
}

bool pt_chunker_read(struct pt_chunker *chunker, size_t size, GPtrArray *chunks)
{
	if (chunker->next_span == chunker->spans->len ||
	    !buffer_may_hold(chunker->stream.buffer, chunker->pending.bytes->len))
		return false;
	const struct pt_span *span =
		&g_array_index(chunker->spans, struct pt_span, chunker->next_span);
	struct chunk *pending = &chunker->pending;
	size_t old = pending->bytes->len, part = MIN(size, span->size - chunker->done);
	uint8_t *room = g_byte_array_set_size(pending->bytes, old + part)->data + old;
	bool readable =
		buffer_read(chunker->stream.buffer, span->file_offset + chunker->done, part, room);
	struct stats *stats = &chunker->stream.buffer->stats;
	*(readable ? &stats->trace_bytes : &stats->loss[LOSS_MISSING_TRACE]) += part;
	if (!readable)
		g_byte_array_set_size(pending->bytes, old);

	if (!old || (needs_own_chunk(chunker, span) && cut_at(chunker, old, chunks)))
		start_chunk_in(chunker, span);
	pending->until = span->until;
	chunker->done += part;
	bool span_ends = chunker->done == span->size;
	if (span_ends) {
		chunker->done = 0;
		chunker->next_span++;
	}

	pending->ends_in_loss = !readable || (span_ends && span->ends_in_loss);
	size_t length = pending->bytes->len;
	/* The place of an exec is found by reading on from the start of its AUX record. */
	bool may_cut = !is_timeless(chunker) || !replaces_code(chunker, span->after, span->until);
	if (pending->ends_in_loss || chunker->next_span == chunker->spans->len)
		emit(chunker, length, length, chunks);
	else if (length >= size / 2 && may_cut &&
		 cut_at_last_psb(chunker, length - MIN(length, part), chunks))
		start_chunk_in(chunker, span);
	else if (length > MAX_PSB_DISTANCE && may_cut)
		give_up_waiting(chunker, chunks);
	return true;
}
