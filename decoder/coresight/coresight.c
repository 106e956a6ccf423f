#include "decoder/coresight/coresight.h"

#include "core/base/array.h"
#include "decoder/coresight/chunks.h"
#include "decoder/coresight/schedule.h"
#include "decoder/coresight/snapshot.h"
#include "decoder/coresight/units.h"

struct coresight {
	struct source source;
	struct etm_session session;
	GArray *chunkers; /* one per buffer */
	GByteArray *scratch;
	struct snapshot *snapshot; /* or NULL */
};

static bool read_chunks(struct source *source, size_t buffer, size_t size, GPtrArray *chunks)
{
	struct coresight *coresight = (struct coresight *)source;
	return etm_chunker_read(&g_array_index(coresight->chunkers, struct etm_chunker, buffer),
				g_byte_array_set_size(coresight->scratch, size)->data, size,
				chunks);
}

static const struct etm_session *session_of(const struct source *source)
{
	return &((const struct coresight *)source)->session;
}

static void *new_reference(const struct source *source)
{
	return etm_reference_new(session_of(source));
}

static const char *decode_natively(const struct source *source, const struct chunk *chunk,
				   struct walk *walk)
{
	g_autoptr(GArray) intervals = schedule_chunk(session_of(source), chunk, walk);
	walk_begin(walk, chunk->tid, chunk->until, chunk->order);
	return etm_native_decode(session_of(source), chunk, intervals, walk);
}

static bool decode_by_reference(const struct source *source, void *reference,
				const struct chunk *chunk, struct walk *walk, GError **error)
{
	g_autoptr(GArray) intervals = schedule_chunk(session_of(source), chunk, walk);
	walk_begin(walk, chunk->tid, chunk->until, chunk->order);
	return etm_reference_decode(reference, chunk, intervals, walk, error);
}

static void describe(const struct source *source, struct summary *summary)
{
	static const char *const protocols[] = {[PROTOCOL_ETM3] = "ETMv3",
						[PROTOCOL_PTM] = "PTM",
						[PROTOCOL_ETM4] = "ETMv4",
						[PROTOCOL_ETE] = "ETE"};
	const struct etm_session *session = session_of(source);
	summary->kind = INPUT_CORESIGHT;
	summary->per_thread = session->thread_source == THREAD_FROM_BUFFER;
	summary->has_timestamps = session->has_timestamps;
	ARRAY_FOREACH(struct trace_unit, unit, session->units) {
		summary->protocol = protocols[unit->protocol];
		summary->has_cycle_counts |= unit_counts_cycles(unit);
		summary->compresses_returns |= unit_has_return_stack(unit);
	}
	for (size_t i = 0; i < source->buffers->len; i++) {
		const struct buffer *buffer = g_ptr_array_index(source->buffers, i);
		ARRAY_FOREACH(struct aux_record, aux, buffer->aux_records)
			summary->is_snapshot |= aux->flags & PERF_AUX_FLAG_OVERWRITE;
	}
}

static void coresight_free(struct source *source)
{
	struct coresight *coresight = (struct coresight *)source;
	g_array_unref(coresight->chunkers);
	g_ptr_array_unref(coresight->source.buffers);
	g_array_unref(coresight->session.units);
	g_byte_array_unref(coresight->scratch);
	g_clear_pointer(&coresight->snapshot, snapshot_free);
	g_free(coresight);
}

/* Takes the units and the buffers. */
static struct coresight *coresight_new(struct etm_session session, GPtrArray *buffers,
				       const struct decode_options *options)
{
	session.has_timestamps = !options->timeless;
	ARRAY_FOREACH(struct trace_unit, unit, session.units) {
		session.has_timestamps &= unit_has_timestamps(unit);
		session.clock.valid &= unit->has_kernel_clock;
	}
	session.clock.valid &= session.has_timestamps;

	struct coresight *coresight = g_new(struct coresight, 1);
	*coresight = (struct coresight){
		.source = {buffers, &coresight->session.clock, read_chunks, new_reference,
			   etm_reference_free, decode_natively, decode_by_reference, describe,
			   coresight_free},
		.session = session,
		.chunkers = ARRAY_OF(struct etm_chunker),
		.scratch = g_byte_array_new(),
	};
	g_array_set_clear_func(coresight->chunkers, etm_chunker_clear);
	return coresight;
}

static void add_chunker(struct coresight *coresight, struct buffer *buffer, GArray *fragments)
{
	struct etm_chunker chunker = {
		.session = &coresight->session, .buffer = buffer, .fragments = fragments};
	g_array_append_val(coresight->chunkers, chunker);
}

struct source *coresight_from_recording(const struct recording *recording,
					const struct machine *machine,
					const struct decode_options *options, GError **error)
{
	GArray *units = units_from_recording(recording, error);
	if (!units)
		return NULL;
	struct etm_session session = {
		.machine = machine,
		.units = units,
		.thread_source = recording->per_thread ? THREAD_FROM_BUFFER : THREAD_FROM_TRACE,
		.clock = recording->clock,
		.is_cut = recording->file->data_is_cut,
	};
	struct coresight *coresight =
		coresight_new(session, g_ptr_array_ref(recording->buffers), options);
	for (size_t i = 0; i < recording->buffers->len; i++) {
		struct buffer *buffer = g_ptr_array_index(recording->buffers, i);
		add_chunker(coresight, buffer, fragments_of(buffer));
	}
	return &coresight->source;
}

struct source *coresight_from_snapshot(const char *folder, struct machine *machine,
				       const struct decode_options *options, GError **error)
{
	struct snapshot *snapshot = snapshot_read(folder, machine, error);
	if (!snapshot)
		return NULL;
	struct etm_session session = {.machine = machine,
				      .units = g_array_ref(snapshot->units),
				      .thread_source = THREAD_FROM_CPU};
	struct coresight *coresight =
		coresight_new(session, g_ptr_array_new_with_free_func(buffer_free), options);
	coresight->snapshot = snapshot;
	ARRAY_FOREACH(struct snapshot_buffer, file, snapshot->buffers) {
		struct buffer *buffer = buffer_new(file->descriptor, file->cpu, -1);
		g_ptr_array_add(coresight->source.buffers, buffer);
		g_array_append_vals(buffer->payloads, &(struct payload){.size = file->size}, 1);
		struct fragment whole = {.size = file->size, .cpu = file->cpu, .raw = file->raw};
		add_chunker(coresight, buffer,
			    g_array_append_val(ARRAY_OF(struct fragment), whole));
	}
	return &coresight->source;
}
