#include "decoder/pt/pt.h"

#include "core/base/array.h"
#include "decoder/pt/chunks.h"
#include "decoder/pt/filters.h"
#include "decoder/pt/native.h"
#include "decoder/pt/reference.h"

struct pt {
	struct source source;
	struct pt_session session;
	GHashTable *switches; /* or NULL */
	GArray *chunkers;     /* one per buffer */
};

static bool read_chunks(struct source *source, size_t buffer, size_t size, GPtrArray *chunks)
{
	struct pt *pt = (struct pt *)source;
	return pt_chunker_read(&g_array_index(pt->chunkers, struct pt_chunker, buffer), size,
			       chunks);
}

static const char *decode_natively(G_GNUC_UNUSED void *engines, const struct chunk *chunk,
				   struct walk *walk)
{
	return pt_native_decode(chunk, walk);
}

static bool decode_by_reference(G_GNUC_UNUSED void *engines, const struct chunk *chunk,
				struct walk *walk, GError **error)
{
	return pt_reference_decode(chunk, walk, error);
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
			   .decode_natively = decode_natively,
			   .decode_by_reference = decode_by_reference,
			   .describe = describe,
			   .free = pt_free},
		.session = {.machine = machine, .per_thread = recording->per_thread},
		.chunkers = ARRAY_OF(struct pt_chunker),
	};
	g_array_set_clear_func(pt->chunkers, pt_chunker_clear);
	g_autoptr(Source) source = &pt->source;
	if (!read_setup(pt, recording, options->timeless, error))
		return NULL;
	add_chunkers(pt, recording->buffers);
	return g_steal_pointer(&source);
}
