#include "decoder/pt/pt.h"

#include "core/base/array.h"
#include "decoder/pt/engines.h"
#include "decoder/pt/filters.h"
#include "decoder/pt/packets.h"
#include "decoder/pt/spans.h"

/* Hardware writes a PSB about every 64 MiB at the least, so more without one is damage. */
enum {
	MAX_PSB_DISTANCE = 80 << 20
};

/* Cuts one buffer's stream into chunks that each start at a PSB. */
struct pt_chunker {
	struct pt_stream stream;
	GArray *spans;
	size_t next_span;
	uint64_t done; /* bytes of that span */
	bool has_emitted;
	struct chunk pending; /* read, and not yet emitted */
};

struct pt {
	struct source source;
	struct pt_session session;
	GHashTable *switches; /* or NULL */
	GArray *chunkers;     /* one per buffer */
};

static void chunker_clear(void *pointer)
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

static bool read_chunks(struct source *source, size_t buffer, size_t size, GPtrArray *chunks)
{
	struct pt_chunker *chunker =
		&g_array_index(((struct pt *)source)->chunkers, struct pt_chunker, buffer);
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
	/* An exec is located by reading on from the start of its AUX record. */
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

static void describe(const struct source *source, struct summary *summary)
{
	const struct pt_session *session = &((const struct pt *)source)->session;
	summary->kind = INPUT_INTEL_PT;
	summary->protocol = "Intel PT";
	summary->per_thread = session->per_thread;
	summary->has_timestamps = session->info.clock.valid;
	summary->has_cycle_counts = session->info.counts_cycles;
	summary->compresses_returns = session->info.compresses_returns;
	summary->is_snapshot = session->info.is_snapshot;
	summary->is_filtered = session->filters->len;
}

static void pt_free(struct source *source)
{
	struct pt *pt = (struct pt *)source;
	g_array_unref(pt->chunkers);
	g_clear_pointer(&pt->switches, g_hash_table_unref);
	g_clear_pointer(&pt->session.filters, g_array_unref);
	g_free(pt);
}

/* perf writes it as "GenuineIntel,6,85,4". */
static struct intel_cpu read_cpu(const struct perf_file *file)
{
	g_autoptr(GBytes) bytes = perf_file_feature(file, PERF_FEATURE_CPUID);
	struct cursor feature = cursor_over_bytes(bytes);
	cursor_u32(&feature);
	g_auto(GStrv) fields = g_strsplit_set(cursor_string(&feature) ?: "", ",-", 0);
	if (g_strv_length(fields) != 4 || !g_str_equal(fields[0], "GenuineIntel"))
		return (struct intel_cpu){0};
	return (struct intel_cpu){g_ascii_strtoull(fields[1], NULL, 10),
				  g_ascii_strtoull(fields[2], NULL, 10),
				  g_ascii_strtoull(fields[3], NULL, 10)};
}

static bool read_setup(struct pt *pt, const struct recording *recording, bool timeless,
		       GError **error)
{
	struct pt_session *session = &pt->session;
	if (!pt_info_read(recording, &session->info, error))
		return false;
	session->info.clock.valid &= !timeless;
	session->cpu = read_cpu(recording->file);
	session->filters = filters_parse(session->info.filter, error);
	if (!session->filters)
		return false;
	if (recording->per_thread || !session->info.clock.valid)
		return true;
	pt->switches = switches_read(recording, session->info.switch_mode, error);
	return pt->switches;
}

static void add_chunkers(struct pt *pt, const GPtrArray *buffers)
{
	g_array_set_size(pt->chunkers, buffers->len);
	for (size_t i = 0; i < buffers->len; i++) {
		struct buffer *buffer = g_ptr_array_index(buffers, i);
		struct pt_chunker *chunker = &g_array_index(pt->chunkers, struct pt_chunker, i);
		*chunker = (struct pt_chunker){
			.stream = {&pt->session, buffer, NULL},
			.spans = pt_spans_of(buffer, pt->session.info.is_snapshot),
			.pending = {.bytes = g_byte_array_new(),
				    .origin = &chunker->stream,
				    .cpu = buffer->cpu},
		};
		if (pt->switches)
			chunker->stream.switches =
				g_hash_table_lookup(pt->switches, GINT_TO_POINTER(buffer->cpu));
	}
}

struct source *pt_from_recording(const struct recording *recording, const struct machine *machine,
				 const struct decode_options *options, GError **error)
{
	struct pt *pt = g_new(struct pt, 1);
	*pt = (struct pt){
		.source = {.buffers = recording->buffers,
			   .clock = &pt->session.info.clock,
			   .read = read_chunks,
			   .decode_natively = pt_native_decode,
			   .decode_by_reference = pt_reference_decode,
			   .describe = describe,
			   .free = pt_free},
		.session = {.machine = machine, .per_thread = recording->per_thread},
		.chunkers = ARRAY_OF(struct pt_chunker),
	};
	g_array_set_clear_func(pt->chunkers, chunker_clear);
	g_autoptr(Source) source = &pt->source;
	if (!read_setup(pt, recording, options->timeless, error))
		return NULL;
	add_chunkers(pt, recording->buffers);
	return g_steal_pointer(&source);
}
