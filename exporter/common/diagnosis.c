#include "exporter/common/diagnosis.h"

#include "core/base/error.h"

/* How much of what ran in a binary, in bytes, has which debug information. */
struct described {
	double all;
	double without_lines;
	double without_start; /* has lines, but its function has no line to count them from */
	bool main_lacks_lines;
};

/* Its functions have no declarations, whatever the flags. */
static bool is_assembly(const char *file)
{
	return g_str_has_suffix(file, ".S") || g_str_has_suffix(file, ".s");
}

bool is_start_up_or_stub(const char *name)
{
	static const char *const start_up[] = {"_start",
					       "_init",
					       "_fini",
					       "__libc_csu_init",
					       "__libc_csu_fini",
					       "call_weak_fn",
					       "frame_dummy",
					       "register_tm_clones",
					       "deregister_tm_clones",
					       "__do_global_dtors_aux",
					       NULL};
	return g_str_has_suffix(name, "@plt") || g_strv_contains(start_up, name);
}

static void weigh(struct described *code, struct binary *binary, const struct range_count *range)
{
	const struct frame *frame = binary_frame_at(binary, location_offset(range->first));
	bool has_lines = frame && *frame->file;
	if (!has_lines && (!frame || is_start_up_or_stub(frame->function->name)))
		return;
	double bytes = bytes_run(range);
	code->all += bytes;
	if (!has_lines) {
		code->without_lines += bytes;
		code->main_lacks_lines |= g_str_equal(frame->function->name, "main");
	} else if (!frame->function->line && !frame->function->is_artificial &&
		   !is_assembly(frame->file)) {
		code->without_start += bytes;
	}
}

/* Static libraries seldom have debug information, so a minority without it is no news. */
static char *find_problem(const struct profile *profile, const struct module *module,
			  struct binary *binary)
{
	struct described code = {0};
	ARRAY_FOREACH(struct range_count, range, profile->ranges)
		if (location_module(range->first) == module->index)
			weigh(&code, binary, range);
	ARRAY_FOREACH(struct range_count, range, profile->context_ranges)
		if (location_module(range->first) == module->index)
			weigh(&code, binary, range);

	char *problem = binary_debug_problem(binary);
	if (problem)
		return problem;
	if (code.without_lines > code.all / 2)
		return g_strdup_printf(
			"%s has no debug information for %.0f%% of the code that ran; %s",
			binary_path(binary), 100 * code.without_lines / code.all,
			code.main_lacks_lines
				? "build it with -g, its static libraries too"
				: "that was linked in from static libraries or objects without it, "
				  "and `trace2prof report` names its functions");
	if (code.without_start > (code.all - code.without_lines) / 2)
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

GArray *module_weights(const struct profile *profile)
{
	GArray *array = g_array_set_size(ARRAY_OF(double), profile->modules.list->len);
	double *weights = (double *)array->data;
	const GArray *ranges = profile->ranges->len ? profile->ranges : profile->context_ranges;
	const GArray *samples = profile->samples->len ? profile->samples : profile->context_samples;
	ARRAY_FOREACH(const struct range_count, range, ranges)
		weights[location_module(range->first)] += bytes_run(range);
	if (!ranges->len)
		ARRAY_FOREACH(const struct sample_count, sample, samples)
			weights[location_module(sample->at)] += (double)sample_cost(sample);
	return array;
}

void diagnose_missing_binaries(const struct writer_input *input)
{
	g_autoptr(GArray) weights = module_weights(input->profile);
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
