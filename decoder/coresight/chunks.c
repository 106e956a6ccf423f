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

/* One read of one fragment. */
struct reading {
	struct etm_chunker *chunker;
	const struct fragment *fragment;
	GPtrArray *chunks;
	struct stats *stats;
};

void etm_chunker_clear(void *pointer)
{
	struct etm_chunker *chunker = pointer;
	streams_reset(&chunker->streams);
	g_array_unref(chunker->fragments);
}

static const struct trace_unit *unit_of(const struct reading *reading, uint8_t id)
{
	const GArray *units = reading->chunker->session->units;
	int32_t cpu = reading->fragment->cpu;
	if (!reading->fragment->raw)
		return units_find_id(units, id, cpu);
	return units_find_cpu(units, cpu) ?: &g_array_index(units, struct trace_unit, 0);
}

static int32_t first_thread(const struct reading *reading, const struct trace_unit *unit)
{
	switch (reading->chunker->session->thread_source) {
	case THREAD_FROM_CPU:
		return thread_of_cpu(unit->cpu);
	case THREAD_FROM_BUFFER:
		return reading->chunker->buffer->tid;
	default:
		return reading->fragment->tid;
	}
}

static uint64_t order_of(const struct reading *reading, const struct trace_unit *unit,
			 const GByteArray *bytes)
{
	if (!reading->chunker->session->has_timestamps)
		return reading->fragment->until;
	struct etm_parser parser =
		parser_over(bytes->data, unit_speaks_etm4(unit) ? bytes->len : 0, unit);
	for (enum packet_kind kind; (kind = parser_next(&parser).kind) > PACKET_BAD;)
		if (kind == PACKET_TIMESTAMP)
			return parser.time;
	return reading->chunker->order;
}

/* Whether a stream that starts here must start with a sync. Of a shared sink, only one has to. */
static bool is_whole(const struct reading *reading, const struct trace_unit *unit)
{
	const struct etm_chunker *chunker = reading->chunker;
	return reading->fragment->is_whole && !chunker->is_past_barrier &&
	       (!unit || chunker->buffer->cpu == -1 || chunker->buffer->cpu == unit->cpu);
}

static bool is_padding(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (bytes[i] != HEADER_IGNORE && (bytes[i] || size > MAX_ZERO_PADDING))
			return false;
	return true;
}

static void drop_unsynced(const struct reading *reading, GByteArray *bytes,
			  const struct trace_unit *unit)
{
	struct etm_parser parser = parser_over(bytes->data, bytes->len, unit);
	parser_seek_sync(&parser);
	size_t unsynced = bytes->len - parser.bytes.left;
	stats_count_undecoded(reading->stats, unsynced,
			      is_whole(reading, unit) && !is_padding(bytes->data, unsynced));
	if (unsynced)
		g_byte_array_remove_range(bytes, 0, unsynced);
}

/* Makes a chunk of the stream up to `end`, and keeps the bytes from `keep` for the next. */
static void emit(const struct reading *reading, uint8_t id, const struct trace_unit *unit,
		 size_t keep, size_t end)
{
	struct etm_chunker *chunker = reading->chunker;
	g_autoptr(GByteArray) bytes = chunker->streams.by_id[id];
	chunker->streams.by_id[id] =
		g_byte_array_append(g_byte_array_new(), bytes->data + keep, bytes->len - keep);
	g_byte_array_set_size(bytes, end);
	if (unit_speaks_etm4(unit))
		drop_unsynced(reading, bytes, unit);
	if (!bytes->len)
		return;
	chunker->order = order_of(reading, unit, bytes);
	struct chunk chunk = {
		.bytes = g_steal_pointer(&bytes),
		.origin = unit,
		.tid = first_thread(reading, unit),
		.cpu = unit->cpu,
		.after = reading->fragment->after,
		.until = reading->fragment->until,
		.order = chunker->order,
	};
	g_ptr_array_add(reading->chunks, g_memdup2(&chunk, sizeof(chunk)));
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
static bool may_cut(const struct reading *reading, const struct trace_unit *unit)
{
	const struct etm_session *session = reading->chunker->session;
	const struct fragment *fragment = reading->fragment;
	return !unit_unsupported_feature(unit) &&
	       (session->clock.valid ||
		machine_stable_until(session->machine, fragment->after) >= fragment->until);
}

static void emit_up_to_last_sync(const struct reading *reading, uint8_t id,
				 const struct trace_unit *unit, size_t new_bytes)
{
	const GByteArray *bytes = reading->chunker->streams.by_id[id];
	if (bytes->len < SYNC_SIZE || !may_cut(reading, unit))
		return;
	size_t searched = bytes->len - MIN(bytes->len, new_bytes);
	for (size_t at = bytes->len - SYNC_SIZE; at > searched; at--) {
		if (bytes->data[at] || !is_sync(bytes->data + at))
			continue;
		size_t restart = measure_restart(bytes->data + at, bytes->len - at, unit);
		if (restart) {
			emit(reading, id, unit, at, at + restart);
			return;
		}
	}
}

/* Emits all that the streams hold if they end here, else what can be cut off. */
static void emit_streams(const struct reading *reading, size_t new_bytes, bool streams_end)
{
	struct streams *streams = &reading->chunker->streams;
	for (size_t i = 0; i < streams->id_count; i++) {
		uint8_t id = streams->ids[i];
		GByteArray *bytes = streams->by_id[id];
		if (!bytes->len)
			continue;
		const struct trace_unit *unit = unit_of(reading, id);
		if (!unit) {
			reading->stats->loss[LOSS_UNKNOWN_SOURCE] += bytes->len;
			g_byte_array_set_size(bytes, 0);
		} else if (streams_end) {
			emit(reading, id, unit, bytes->len, bytes->len);
		} else {
			emit_up_to_last_sync(reading, id, unit, new_bytes);
		}
	}
	if (streams_end)
		streams_reset(streams);
}

/* Frames before the first ID belong to no stream. Returns how many there are. */
static size_t skip_unowned(const struct reading *reading, const uint8_t *frames, size_t count)
{
	size_t unowned = 0;
	while (!reading->chunker->streams.id_count && unowned < count &&
	       !frame_holds_id(frames + unowned * FRAME_SIZE))
		unowned++;
	size_t size = unowned * FRAME_SIZE;
	stats_count_undecoded(reading->stats, size,
			      is_whole(reading, NULL) && !is_padding(frames, size));
	return unowned;
}

static void add_frames(const struct reading *reading, const uint8_t *frames, size_t count)
{
	for (size_t done = 0;; done++) {
		done += skip_unowned(reading, frames + done * FRAME_SIZE, count - done);
		done += frames_unpack(&reading->chunker->streams, frames + done * FRAME_SIZE,
				      count - done);
		if (done == count)
			return;
		emit_streams(reading, 0, true);
		reading->chunker->is_past_barrier = true;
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
	struct reading reading = {chunker, fragment, chunks, stats};
	uint64_t left = fragment->size - chunker->done;
	size = MIN(size - size % FRAME_SIZE, left);
	bool readable =
		fragment_read(chunker->buffer, fragment->position + chunker->done, size, scratch);
	if (!readable)
		stats->loss[LOSS_MISSING_TRACE] += left;
	else if (fragment->raw)
		g_byte_array_append(streams_get(&chunker->streams, RAW_ID), scratch, size);
	else
		add_frames(&reading, scratch, size / FRAME_SIZE);
	stats->trace_bytes += readable ? size : 0;

	bool fragment_ends = !readable || size == left;
	emit_streams(&reading, size, fragment_ends);
	chunker->done = fragment_ends ? 0 : chunker->done + size;
	chunker->is_past_barrier &= !fragment_ends;
	chunker->next_fragment += fragment_ends;
	return true;
}
