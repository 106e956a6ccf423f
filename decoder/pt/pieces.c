#include "decoder/pt/pieces.h"

#include "decoder/pt/packets.h"

/* Hardware writes a PSB about every 64 MiB at the least, so more without one is damage. */
enum {
	MAX_PSB_DISTANCE = 80 << 20
};

void pt_cutter_clear(void *pointer)
{
	struct pt_cutter *cutter = pointer;
	g_array_unref(cutter->spans);
	g_byte_array_unref(cutter->pending.bytes);
}

static void set_order(struct pt_cutter *cutter)
{
	struct piece *piece = &cutter->pending;
	trace_time_t time = pt_read_status(piece->bytes->data, piece->bytes->len).time;
	if (!cutter->stream.session->info.clock.valid)
		piece->order = piece->until;
	else if (time)
		piece->order = pt_stream_time(&cutter->stream, time);
}

/* Only padding can come before the PSB with which a buffer begins. */
static bool lacks_first_psb(const struct pt_cutter *cutter, size_t unsynced)
{
	const struct pt_stream *stream = &cutter->stream;
	if (!unsynced || cutter->has_emitted || stream->session->info.is_snapshot ||
	    g_array_index(stream->buffer->payloads, struct payload, 0).position)
		return false;
	struct pt_parser parser = {.bytes = cursor_over(cutter->pending.bytes->data, unsynced)};
	return *parser.bytes.at || pt_parser_next(&parser).kind == PT_BAD || parser.bytes.left;
}

/* Makes a piece of the pending bytes up to `end`, and keeps those from `keep` for the next. */
static void emit(struct pt_cutter *cutter, size_t keep, size_t end, GPtrArray *pieces)
{
	struct piece *piece = &cutter->pending;
	GByteArray *bytes = piece->bytes;
	GByteArray *kept =
		g_byte_array_append(g_byte_array_new(), bytes->data + keep, bytes->len - keep);
	size_t unsynced = pt_find_psb(bytes->data, keep);
	stats_count_undecoded(&cutter->stream.buffer->stats, unsynced,
			      lacks_first_psb(cutter, unsynced));
	cutter->has_emitted = true;
	if (unsynced < keep) {
		g_byte_array_remove_range(g_byte_array_set_size(bytes, end), 0, unsynced);
		set_order(cutter);
		g_ptr_array_add(pieces, g_memdup2(piece, sizeof(*piece)));
	} else {
		g_byte_array_unref(bytes);
	}
	piece->bytes = kept;
	piece->ends_in_loss = false;
}

/* Both pieces get the PSB's status packets, whose address tells the first where it ends. */
static bool cut_at(struct pt_cutter *cutter, size_t offset, GPtrArray *pieces)
{
	const GByteArray *bytes = cutter->pending.bytes;
	size_t size = offset ? pt_read_status(bytes->data + offset, bytes->len - offset).size : 0;
	if (size)
		emit(cutter, offset, offset + size, pieces);
	return size;
}

static bool cut_at_last_psb(struct pt_cutter *cutter, size_t from, GPtrArray *pieces)
{
	const GByteArray *bytes = cutter->pending.bytes;
	for (size_t at = bytes->len; at-- > from;)
		if (bytes->data[at] == 0x02 && cut_at(cutter, at, pieces))
			return true;
	return false;
}

static void give_up_waiting(struct pt_cutter *cutter, GPtrArray *pieces)
{
	size_t length = cutter->pending.bytes->len;
	cutter->pending.ends_in_loss = true;
	emit(cutter, length, length, pieces);
}

static bool is_timeless(const struct pt_cutter *cutter)
{
	return !cutter->stream.session->info.clock.valid;
}

static bool replaces_code(const struct pt_cutter *cutter, kernel_time_t after, kernel_time_t until)
{
	return machine_stable_until(cutter->stream.session->machine, after) < until;
}

/* Without time, only the AUX records tell threads and mappings apart, and order the buffers. */
static bool needs_own_piece(const struct pt_cutter *cutter, const struct pt_span *span)
{
	return is_timeless(cutter) && span->until != cutter->pending.until;
}

static void start_piece_in(struct pt_cutter *cutter, const struct pt_span *span)
{
	const struct buffer *buffer = cutter->stream.buffer;
	cutter->pending.after = span->after;
	cutter->pending.tid = buffer->cpu == -1 ? buffer->tid : span->tid;
}

bool pt_cutter_read(struct pt_cutter *cutter, size_t size, GPtrArray *pieces)
{
	if (cutter->next_span == cutter->spans->len)
		return false;
	const struct pt_span *span =
		&g_array_index(cutter->spans, struct pt_span, cutter->next_span);
	struct piece *pending = &cutter->pending;
	size_t old = pending->bytes->len, part = MIN(size, span->size - cutter->done);
	uint8_t *room = g_byte_array_set_size(pending->bytes, old + part)->data + old;
	bool readable =
		buffer_read(cutter->stream.buffer, span->file_offset + cutter->done, part, room);
	struct stats *stats = &cutter->stream.buffer->stats;
	*(readable ? &stats->trace_bytes : &stats->loss[LOSS_MISSING_TRACE]) += part;
	if (!readable)
		g_byte_array_set_size(pending->bytes, old);

	if (!old || (needs_own_piece(cutter, span) && cut_at(cutter, old, pieces)))
		start_piece_in(cutter, span);
	pending->until = span->until;
	cutter->done += part;
	bool span_ends = cutter->done == span->size;
	if (span_ends) {
		cutter->done = 0;
		cutter->next_span++;
	}

	pending->ends_in_loss = !readable || (span_ends && span->ends_in_loss);
	size_t length = pending->bytes->len;
	/* The place of an exec is found by reading on from the start of its AUX record. */
	bool may_cut = !is_timeless(cutter) || !replaces_code(cutter, span->after, span->until);
	if (pending->ends_in_loss || cutter->next_span == cutter->spans->len)
		emit(cutter, length, length, pieces);
	else if (length >= size / 2 && may_cut &&
		 cut_at_last_psb(cutter, length - MIN(length, part), pieces))
		start_piece_in(cutter, span);
	else if (length > MAX_PSB_DISTANCE && may_cut)
		give_up_waiting(cutter, pieces);
	return true;
}
