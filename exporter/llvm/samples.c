#include "exporter/llvm/samples.h"

#include "core/base/error.h"
#include "exporter/diagnosis.h"
#include "exporter/llvm/contexts.h"
#include "symbolize/symbols.h"

static void add_calls(struct builder *builder)
{
	struct sample_profile *samples = builder->samples;
	const struct executed *code = &builder->code;
	for (const struct branch_count *branch = code->branches; branch < code->branches_end;
	     branch++) {
		const char *callee = builder_callee_at(builder, branch->to);
		if (!callee)
			continue;
		builder_add_target(builder, branch, callee);
		if (!samples->is_probe_based)
			sample_profile_function(samples, NULL, TOP_LEVEL, callee)->head +=
				branch->count;
	}
	for (size_t i = 0; i < samples->functions->len; i++)
		builder_raise_to_calls(g_ptr_array_index(samples->functions, i));
}

/* Every unit has its own initializers under these names, so a merged profile would mislead. */
static void drop_initializers(GPtrArray *functions)
{
	for (size_t i = functions->len; i--;) {
		struct sample_function *function = g_ptr_array_index(functions, i);
		if (g_str_has_prefix(function->name, "__cxx_global_var_init") ||
		    g_str_has_prefix(function->name, "__tls_init"))
			g_ptr_array_remove_index_fast(functions, i);
		else
			drop_initializers(function->inlinees);
	}
}

static bool read_probes(struct builder *builder, const GArray *ranges, GError **error)
{
	g_autoptr(GHashTable) entered = g_hash_table_new(g_str_hash, g_str_equal);
	ARRAY_FOREACH(struct range_count, range, ranges) {
		const char *name = builder_function_at(builder, range->first);
		if (name)
			g_hash_table_add(entered, (void *)name);
	}
	builder->probes = probes_read(builder->code.binary, entered, error);
	return builder->probes;
}

static bool build(struct builder *builder, GError **error)
{
	struct sample_profile *samples = builder->samples;
	const struct symbols *symbols = binary_symbols(builder->code.binary);
	samples->is_flow_sensitive = symbols && symbols->marks_flow_sensitive;
	samples->is_probe_based = probes_exist(builder->code.binary);
	builder->keying = samples->is_probe_based ? &keying_by_probe : &keying_by_line;
	const struct profile *profile = builder->profile;
	const GArray *ranges = samples->has_contexts ? profile->context_ranges : profile->ranges;
	if (samples->is_probe_based && !read_probes(builder, ranges, error))
		return false;

	if (samples->has_contexts) {
		builder_add_contexts(builder);
	} else {
		builder_add_ranges(builder, &builder->code);
		add_calls(builder);
		drop_initializers(samples->functions);
	}
	sample_profile_sort(samples);
	return !builder->misses_probes ||
	       fail(error, ERROR_INPUT,
		    "%s was built with -fpseudo-probe-for-profiling, but its pseudo-probes have "
		    "been removed; name a copy that has the .pseudo_probe sections with --binary",
		    binary_path(builder->code.binary));
}

static bool check_usable(const struct writer_input *input, const struct sample_profile *samples,
			 struct binary *binary, GError **error)
{
	g_autofree char *problem = binary_debug_problem(binary);
	if (!samples->functions->len && samples->is_probe_based && !problem)
		return fail(
			error, ERROR_EMPTY,
			"%s has pseudo-probes, but none that can be placed in the code that ran; "
			"build all of it with -g -fpseudo-probe-for-profiling, and do not strip it",
			binary_path(binary));
	return diagnose_source_profile(input, !samples->functions->len, error);
}

struct sample_profile *llvm_samples_build(const struct writer_input *input, GError **error)
{
	struct executed code;
	if (!executed_open(&code, input, error))
		return NULL;
	if (input->context_sensitive && !input->profile->context_calls->len) {
		g_set_error(error, ERROR_DOMAIN, ERROR_EMPTY,
			    "the input holds no calls with their stacks; give a recording of a "
			    "trace, or export without --context-sensitive");
		return NULL;
	}
	struct builder builder;
	builder_init(&builder, input->profile, &code);
	builder.samples->has_contexts = input->context_sensitive;
	if (!build(&builder, error) || !check_usable(input, builder.samples, code.binary, error))
		g_clear_pointer(&builder.samples, sample_profile_free);
	builder_clear(&builder);
	return builder.samples;
}

static void list_entries(const GPtrArray *functions, bool with_callees, GPtrArray *entries)
{
	for (size_t i = 0; i < functions->len; i++) {
		struct sample_function *function = g_ptr_array_index(functions, i);
		g_ptr_array_add(entries, function);
		if (with_callees)
			list_entries(function->inlinees, true, entries);
	}
}

GPtrArray *llvm_samples_entries(const struct sample_profile *samples)
{
	GPtrArray *entries = g_ptr_array_new();
	list_entries(samples->functions, samples->has_contexts, entries);
	return entries;
}
