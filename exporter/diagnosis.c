#include "exporter/diagnosis.h"

#include "core/base/error.h"

/* How much of what ran in a binary, in bytes, has which debug information. */
struct coverage {
	double all;
	double without_lines;
	double without_start; /* has lines, but its function has no line to count them from */
};

static double bytes_run(const struct range_count *range)
{
	return (double)range->count * (double)(range->last - range->first + 1);
}

/* Its functions have no declarations, whatever the flags. */
static bool is_assembly(const char *file)
{
	return g_str_has_suffix(file, ".S") || g_str_has_suffix(file, ".s");
}

static void weigh(struct coverage *coverage, struct binary *binary, const struct range_count *range)
{
	const struct frame *frame = binary_frame_at(binary, location_offset(range->first));
	double bytes = bytes_run(range);
	coverage->all += bytes;
	if (!frame || !*frame->file)
		coverage->without_lines += bytes;
	else if (!frame->function->line && !is_assembly(frame->file))
		coverage->without_start += bytes;
}

/* Start-up code and stubs never have debug information, so a minority without it is no news. */
static char *find_problem(const struct profile *profile, const struct module *module,
			  struct binary *binary)
{
	struct coverage coverage = {0};
	ARRAY_FOREACH(struct range_count, range, profile->ranges)
		if (location_module(range->first) == module->index)
			weigh(&coverage, binary, range);
	ARRAY_FOREACH(struct range_count, range, profile->context_ranges)
		if (location_module(range->first) == module->index)
			weigh(&coverage, binary, range);

	char *problem = binary_debug_problem(binary);
	if (problem)
		return problem;
	if (coverage.without_lines > coverage.all / 2)
		return g_strdup_printf(
			"%s has no debug information for %.0f%% of the code that ran; "
			"build it with -g, its static libraries too",
			binary_path(binary), 100 * coverage.without_lines / coverage.all);
	if (coverage.without_start > (coverage.all - coverage.without_lines) / 2)
		return g_strdup_printf(
			"%s has line numbers, but not those at which its functions "
			"start; build it with -g, or add -fdebug-info-for-profiling to "
			"-gline-tables-only",
			binary_path(binary));
	return NULL;
}

bool diagnose_source_profile(const struct writer_input *input, bool is_empty, GError **error)
{
	const struct module *module = g_ptr_array_index(input->modules, 0);
	struct binary *binary = binaries_find(input->binaries, module);
	g_autofree char *problem = find_problem(input->profile, module, binary);
	if (is_empty && problem)
		return fail(error, ERROR_EMPTY, "%s", problem);
	if (is_empty)
		return fail(
			error, ERROR_EMPTY,
			"none of the code that ran in %s belongs in a compiler's profile; record "
			"a run that does the program's real work",
			binary_path(binary));
	if (problem)
		warn(input->warnings, "the profile is incomplete: %s", problem);
	return true;
}

void diagnose_programs(const struct writer_input *input)
{
	for (size_t i = 0; i < input->modules->len; i++) {
		const struct module *module = g_ptr_array_index(input->modules, i);
		struct binary *binary =
			module->is_program ? binaries_find(input->binaries, module) : NULL;
		g_autofree char *problem = binary ? binary_debug_problem(binary) : NULL;
		if (problem)
			warn(input->warnings, "source lines or inlined calls are missing: %s",
			     problem);
	}
}

/* By module, in events or else in bytes. */
static GArray *weigh_modules(const struct profile *profile)
{
	GArray *weights = g_array_set_size(ARRAY_OF(double), profile->modules.list->len);
	ARRAY_FOREACH(const struct sample_count, sample, profile->context_samples)
		g_array_index(weights, double, location_module(sample->at)) +=
			(double)(sample->period ?: sample->count);
	ARRAY_FOREACH(const struct range_count, range, profile->context_ranges)
		g_array_index(weights, double, location_module(range->first)) += bytes_run(range);
	return weights;
}

void diagnose_missing_binaries(const struct writer_input *input)
{
	g_autoptr(GArray) weights = weigh_modules(input->profile);
	double all = 0;
	ARRAY_FOREACH(const double, weight, weights)
		all += *weight;
	for (uint32_t i = 1; all && i < weights->len; i++) {
		const struct module *module = modules_at(&input->profile->modules, i);
		double percent = 100 * g_array_index(weights, double, i) / all;
		if (percent >= NOTABLE_PERCENT && !module->names &&
		    !binaries_find(input->binaries, module))
			warn(input->warnings, "%.0f%% of the profile lacks its binary%s: %s %s",
			     percent,
			     input->profile->event ? "" : ", so its instructions are estimated",
			     module->path, binaries_problem(input->binaries, module));
	}
}
