#include "exporter/llvm/samples.h"

#include "core/base/error.h"
#include "exporter/autofdo/sum.h"
#include "exporter/common/diagnosis.h"
#include "exporter/llvm/builder.h"
#include "symbolize/elf/symbols.h"

static void add_calls(struct llvm_builder *builder)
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

/* The share of what ran in DWARF's functions that ran in those of the set. */
static double share_in(struct llvm_builder *builder, const GArray *ranges, GHashTable *functions)
{
	double all = 0, inside = 0;
	ARRAY_FOREACH(struct range_count, range, ranges) {
		const char *name = builder_function_at(builder, range->first);
		all += name ? bytes_run(range) : 0;
		inside += name && g_hash_table_contains(functions, name) ? bytes_run(range) : 0;
	}
	return inside / all;
}

/* One library with probes makes the whole profile probe-based. `entered` keeps what has none. */
static bool check_probes(struct llvm_builder *builder, const GArray *ranges, GHashTable *entered,
			 GPtrArray *warnings, GError **error)
{
	unsigned all = g_hash_table_size(entered);
	ARRAY_FOREACH(struct probe, probe, builder->probes->all)
		if (!probe->body->caller)
			g_hash_table_remove(entered, probe->body->name);
	unsigned without = g_hash_table_size(entered);
	if (!without || (without <= all / 2 && share_in(builder, ranges, entered) < 0.1))
		return true;
	g_autofree char *problem = g_strdup_printf(
		"%s has pseudo-probes, but none in %u of the %u functions that ran; build all of "
		"it with -fpseudo-probe-for-profiling, or none, and keep its symbols",
		binary_path(builder->code.binary), without, all);
	if (without == all)
		return fail(error, ERROR_EMPTY, "%s", problem);
	warn(warnings, "the profile is incomplete: %s", problem);
	return true;
}

static bool read_probes(struct llvm_builder *builder, const GArray *ranges, GPtrArray *warnings,
			GError **error)
{
	GHashTable *entered = builder->samples->uncounted;
	ARRAY_FOREACH(struct range_count, range, ranges) {
		const char *name = builder_function_at(builder, range->first);
		if (name)
			g_hash_table_add(entered, (void *)name);
	}
	builder->probes = probes_read(builder->code.binary, entered, error);
	return builder->probes && check_probes(builder, ranges, entered, warnings, error);
}

static bool build(struct llvm_builder *builder, GPtrArray *warnings, GError **error)
{
	struct sample_profile *samples = builder->samples;
	const struct symbols *symbols = binary_symbols(builder->code.binary);
	samples->is_flow_sensitive = symbols && symbols->marks_flow_sensitive;
	samples->is_probe_based = probes_exist(builder->code.binary);
	builder->keying = samples->is_probe_based ? &keying_by_probe : &keying_by_line;
	const struct profile *profile = builder->profile;
	const GArray *ranges = samples->has_contexts ? profile->context_ranges : profile->ranges;
	if (samples->is_probe_based && !read_probes(builder, ranges, warnings, error))
		return false;

	if (samples->has_contexts) {
		builder_add_contexts(builder);
	} else {
		add_calls(builder);
		builder_add_ranges(builder, &builder->code);
		for (size_t i = 0; i < samples->functions->len; i++)
			builder_raise_to_calls(g_ptr_array_index(samples->functions, i));
		drop_initializers(samples->functions);
	}
	sample_profile_sort(samples);
	return !builder->misses_probes ||
	       fail(error, ERROR_INPUT,
		    "%s was built with -fpseudo-probe-for-profiling, but its pseudo-probes have "
		    "been removed; name a copy that has the .pseudo_probe sections with --binary",
		    binary_path(builder->code.binary));
}

static struct sample_profile *samples_of(const struct writer_input *input, G_GNUC_UNUSED void *data,
					 GError **error)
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
	struct llvm_builder builder;
	builder_init(&builder, input->profile, &code);
	builder.samples->has_contexts = input->context_sensitive;
	if (!build(&builder, input->warnings, error) ||
	    !diagnose_source_profile(input, !builder.samples->functions->len, error))
		g_clear_pointer(&builder.samples, sample_profile_free);
	builder_clear(&builder);
	return builder.samples;
}

struct sample_profile *llvm_samples_build(const struct writer_input *input, GError **error)
{
	return sum_of_binaries(input, samples_of, NULL, error);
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
