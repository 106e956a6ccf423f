#include "library/inputs/narrowing.h"

#include <inttypes.h>

static void add_ids(GString *text, const char *option, const GArray *ranges)
{
	if (!ranges)
		return;
	g_string_append_printf(text, " %s ", option);
	ARRAY_FOREACH(const struct id_range, range, ranges) {
		g_string_append_printf(text, "%" PRId32, range->first);
		if (range->last != range->first)
			g_string_append_printf(text, "-%" PRId32, range->last);
		g_string_append_c(text, ',');
	}
	g_string_truncate(text, text->len - 1);
}

static void add_itrace(GString *text, const struct itrace *itrace)
{
	g_string_append_printf(text, " --itrace i%" PRIu64 "i", itrace->period);
	if (itrace->branch_depth)
		g_string_append_printf(text, "l%zu", itrace->branch_depth);
	if (itrace->stack_depth)
		g_string_append_printf(text, "g%zu", itrace->stack_depth);
	if (itrace->skip)
		g_string_append_printf(text, "s%" PRIu64, itrace->skip);
}

char *narrowing_text(const struct decode_options *options)
{
	const struct scope *scope = &options->scope;
	GString *text = g_string_new("");
	add_ids(text, "--pid", scope->pids);
	add_ids(text, "--tid", scope->tids);
	if (scope->names) {
		g_autofree char *names = g_strjoinv(",", scope->names);
		g_string_append_printf(text, " --comm %s", names);
	}
	add_ids(text, "--cpu", scope->cpus);
	if (options->event)
		g_string_append_printf(text, " --event %s", options->event);
	if (itrace_has_samples(&options->itrace))
		add_itrace(text, &options->itrace);
	return g_strchug(g_string_free(text, false));
}
