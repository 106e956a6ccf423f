#include "decoder/coresight/chunks.h"

#include "core/base/array.h"
#include "decoder/coresight/units.h"

/* Raw trace has no ID of its own. */
enum {
	RAW_ID = 1
};

/* What sinks and their drivers pad with. */
enum {
	HEADER_IGNORE = 0x70,
	MAX_ZERO_PADDING = 64,
};

void etm_chunker_clear(void *pointer)
{
	struct etm_chunker *chunker = pointer;
	streams_reset(&chunker->streams);
	g_array_unref(chunker->fragments);
}

static const struct trace_unit *unit_of(struct etm_chunker *chunker, uint8_t id)
{
	const GArray *units = chunker->session->units;
	int32_t cpu = chunker->fragment->cpu;
	if (!chunker->fragment->raw)
		return units_find_id(units, id, cpu);
	return units_find_cpu(units, cpu) ?: &g_array_index(units, struct trace_unit, 0);
}

static int32_t first_thread(struct etm_chunker *chunker, const struct trace_unit *unit)
{
	switch (chunker->session->thread_source) {
	case THREAD_FROM_CPU:
		return thread_of_cpu(unit->cpu);
	case THREAD_FROM_BUFFER:
		return chunker->buffer->tid;
	default:
		return chunker->fragment->tid;
	}
}

static uint64_t order_of(struct etm_chunker *chunker, const struct trace_unit *unit,
			 const GByteArray *bytes)
{
	if (!chunker->session->has_timestamps)
		return chunker->fragment->until;
	struct etm_parser parser =
		parser_over(bytes->data, unit_speaks_etm4(unit) ? bytes->len : 0, unit);
	for (enum packet_kind kind; (kind = parser_next(&parser).kind) > PACKET_BAD;)
		if (kind == PACKET_TIMESTAMP)
			return parser.time;
	return chunker->order;
}

/* Whether a stream that starts here must start with a sync. Of a shared sink, only one has to. */
static bool is_whole(struct etm_chunker *chunker, const struct trace_unit *unit)
{
	return chunker->fragment->is_whole && !chunker->is_past_barrier &&
	       (!unit || chunker->buffer->cpu == -1 || chunker->buffer->cpu == unit->cpu);
}

static bool is_padding(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (bytes[i] != HEADER_IGNORE && (bytes[i] || size > MAX_ZERO_PADDING))
			return false;
	return true;
}

static void drop_unsynced(struct etm_chunker *chunker, GByteArray *bytes,
			  const struct trace_unit *unit)
{
	struct etm_parser parser = parser_over(bytes->data, bytes->len, unit);
	parser_seek_sync(&parser);
	size_t unsynced = bytes->len - parser.bytes.left;
	stats_count_undecoded(&chunker->buffer->stats, unsynced,
			      is_whole(chunker, unit) && !is_padding(bytes->data, unsynced));
	if (unsynced)
		g_byte_array_remove_range(bytes, 0, unsynced);
}

/* Makes a chunk of the stream up to `end`, and keeps the bytes from `keep` for the next. */
static void emit(struct etm_chunker *chunker, uint8_t id, const struct trace_unit *unit,
		 size_t keep, size_t end)
{
	g_autoptr(GByteArray) bytes = chunker->streams.by_id[id];
	chunker->streams.by_id[id] =
		g_byte_array_append(g_byte_array_new(), bytes->data + keep, bytes->len - keep);
	g_byte_array_set_size(bytes, end);
	if (unit_speaks_etm4(unit))
		drop_unsynced(chunker, bytes, unit);
	if (!bytes->len)
		return;
	chunker->order = order_of(chunker, unit, bytes);
	struct chunk chunk = {
		.bytes = g_steal_pointer(&bytes),
		.origin = unit,
		.tid = first_thread(chunker, unit),
		.cpu = unit->cpu,
		.after = chunker->fragment->after,
		.until = chunker->fragment->until,
		.order = chunker->order,
	};
	g_ptr_array_add(chunker->chunks, g_memdup2(&chunk, sizeof(chunk)));
}

/*
 * The size of the packets from a sync up to its address, or 0 if decoding could not start from
 * them alone. Both chunks get them: that address may be the target of the branch before the cut.
 */
static size_t measure_restart(const uint8_t *sync, size_t available, const struct trace_unit *unit)
{
	struct etm_parser parser = parser_over(sync, available, unit);
	bool has_info = false, has_context = false;
	for (;;) {
		struct etm_packet packet = parser_next(&parser);
		has_info |= packet.kind == PACKET_INFO;
		has_context |= has_info && packet.has_context;
		switch (packet.kind) {
		case PACKET_ADDRESS:
			return has_context ? available - parser.bytes.left : 0;
		case PACKET_SYNC:
		case PACKET_INFO:
		case PACKET_TRACE_ON:
		case PACKET_CONTEXT:
		case PACKET_TIMESTAMP:
		case PACKET_CYCLES:
		case PACKET_OTHER:
			break;
		default:
			return 0;
		}
	}
}

/* Without converted timestamps, an exec is placed by looking at the whole fragment. */
static bool may_cut(struct etm_chunker *chunker, const struct trace_unit *unit)
{
	const struct etm_session *session = chunker->session;
	const struct fragment *fragment = chunker->fragment;
	return !unit_unsupported_feature(unit) &&
	       (session->clock.valid ||
		machine_stable_until(session->machine, fragment->after) >= fragment->until);
}

static void emit_up_to_last_sync(struct etm_chunker *chunker, uint8_t id,
				 const struct trace_unit *unit, size_t new_bytes)
{
	const GByteArray *bytes = chunker->streams.by_id[id];
	if (bytes->len < SYNC_SIZE || !may_cut(chunker, unit))
		return;
	size_t searched = bytes->len - MIN(bytes->len, new_bytes);
	for (size_t at = bytes->len - SYNC_SIZE; at > searched; at--) {
		if (bytes->data[at] || !is_sync(bytes->data + at))
			continue;
		size_t restart = measure_restart(bytes->data + at, bytes->len - at, unit);
		if (restart) {
			emit(chunker, id, unit, at, at + restart);
			return;
		}
	}
}

/* Emits all that the streams hold if they end here, else what can be cut off. */
static void emit_streams(struct etm_chunker *chunker, size_t new_bytes, bool streams_end)
{
	struct streams *streams = &chunker->streams;
	for (size_t i = 0; i < streams->id_count; i++) {
		uint8_t id = streams->ids[i];
		GByteArray *bytes = streams->by_id[id];
		if (!bytes->len)
			continue;
		const struct trace_unit *unit = unit_of(chunker, id);
		if (!unit) {
			chunker->buffer->stats.loss[LOSS_UNKNOWN_SOURCE] += bytes->len;
			g_byte_array_set_size(bytes, 0);
		} else if (streams_end) {
			emit(chunker, id, unit, bytes->len, bytes->len);
		} else {
			emit_up_to_last_sync(chunker, id, unit, new_bytes);
		}
	}
	if (streams_end)
		streams_reset(streams);
}

/* Frames before the first ID belong to no stream. Returns how many there are. */
static size_t skip_unowned(struct etm_chunker *chunker, const uint8_t *frames, size_t count)
{
	size_t unowned = 0;
	while (!chunker->streams.id_count && unowned < count &&
	       !frame_holds_id(frames + unowned * FRAME_SIZE))
		unowned++;
	size_t size = unowned * FRAME_SIZE;
	stats_count_undecoded(&chunker->buffer->stats, size,
			      is_whole(chunker, NULL) && !is_padding(frames, size));
	return unowned;
}

static void add_frames(struct etm_chunker *chunker, const uint8_t *frames, size_t count)
{
	for (size_t done = 0;; done++) {
		done += skip_unowned(chunker, frames + done * FRAME_SIZE, count - done);
		done += frames_unpack(&chunker->streams, frames + done * FRAME_SIZE, count - done);
		if (done == count)
			return;
		emit_streams(chunker, 0, true);
		chunker->is_past_barrier = true;
	}
}

bool etm_chunker_read(struct etm_chunker *chunker, uint8_t *scratch, size_t size, GPtrArray *chunks)
{
	uint64_t held = 0;
	for (size_t i = 0; i < chunker->streams.id_count; i++)
		held += chunker->streams.by_id[chunker->streams.ids[i]]->len;
	if (chunker->next_fragment == chunker->fragments->len ||
	    !buffer_may_hold(chunker->buffer, held))
		return false;
	const struct fragment *fragment =
		&g_array_index(chunker->fragments, struct fragment, chunker->next_fragment);
	struct stats *stats = &chunker->buffer->stats;
	chunker->fragment = fragment;
	chunker->chunks = chunks;
	uint64_t left = fragment->size - chunker->done;
	size = MIN(size - size % FRAME_SIZE, left);
	bool readable =
		fragment_read(chunker->buffer, fragment->position + chunker->done, size, scratch);
	if (!readable)
		stats->loss[LOSS_MISSING_TRACE] += left;
	else if (fragment->raw)
		g_byte_array_append(streams_get(&chunker->streams, RAW_ID), scratch, size);
	else
		add_frames(chunker, scratch, size / FRAME_SIZE);
	stats->trace_bytes += readable ? size : 0;

	bool fragment_ends = !readable || size == left;
	emit_streams(chunker, size, fragment_ends);
	chunker->done = fragment_ends ? 0 : chunker->done + size;
	chunker->is_past_barrier &= !fragment_ends;
	chunker->next_fragment += fragment_ends;
	return true;
}
