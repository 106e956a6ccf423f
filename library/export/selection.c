/* Which binaries an output describes. */
#include "library/export/export.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "library/inputs/modules.h"

static char *list_paths(const GPtrArray *modules)
{
	GString *list = g_string_new("");
	for (size_t i = 0; i < modules->len; i++) {
		const struct module *module = g_ptr_array_index(modules, i);
		g_autofree char *path = printable(module->path);
		g_autofree char *id = build_id_text(&module->build_id);
		g_string_append_printf(list, "\n  %s", path);
		if (*id)
			g_string_append_printf(list, " (build id %s)", id);
	}
	return g_string_free(list, false);
}

/* Why no code of a given binary was counted. */
static char *explain_absence(const struct profile *profile, struct binaries *binaries, size_t index,
			     const GPtrArray *ran)
{
	const struct binary *binary = binaries_given(binaries, index);
	for (size_t i = 0; i < profile->modules.list->len; i++) {
		const struct module *module = modules_at(&profile->modules, i);
		if (!binaries_given_is_named_as(binaries, index, module) ||
		    binaries_given_is(binaries, index, module))
			continue;
		g_autofree char *actual = build_id_text(binary_build_id(binary));
		g_autofree char *recorded = build_id_text(&module->build_id);
		return g_strdup_printf("%s has build id %s, but %s was recorded with %s; give the "
				       "build that ran, or record this one",
				       binary_path(binary), actual, module->path, recorded);
	}
	g_autofree char *list = list_paths(ran);
	return g_strdup_printf("no traced code lies in %s; choose a binary that ran:%s",
			       binary_path(binary), list);
}

static bool select_given(struct binaries *binaries, size_t index, const GPtrArray *ran,
			 GPtrArray *selected)
{
	bool found = false;
	for (size_t i = 0; i < ran->len; i++) {
		struct module *module = g_ptr_array_index(ran, i);
		if (!binaries_given_is(binaries, index, module))
			continue;
		found = true;
		if (!g_ptr_array_find(selected, module, NULL))
			g_ptr_array_add(selected, module);
	}
	return found;
}

/* The programs; but the kernels if there is none, or if there are several and one was supplied. */
static void select_by_default(const GPtrArray *ran, bool has_vmlinux, GPtrArray *selected)
{
	g_autoptr(GPtrArray) programs = g_ptr_array_new(), kernels = g_ptr_array_new();
	for (size_t i = 0; i < ran->len; i++) {
		struct module *module = g_ptr_array_index(ran, i);
		if (module->is_program)
			g_ptr_array_add(programs, module);
		if (module_kind(module) == MODULE_KERNEL)
			g_ptr_array_add(kernels, module);
	}
	bool takes_kernels = kernels->len && (!programs->len || (programs->len > 1 && has_vmlinux));
	g_ptr_array_extend(selected, takes_kernels ? kernels : programs, NULL, NULL);
}

static void select_own(const GPtrArray *ran, GPtrArray *selected)
{
	for (size_t i = 0; i < ran->len; i++) {
		struct module *module = g_ptr_array_index(ran, i);
		if (module_kind(module) == MODULE_FILE &&
		    !g_regex_match_simple("^/(usr/([^/]+-linux-[^/]+/)?)?(s?bin|lib[^/]*)/",
					  module->path, G_REGEX_RAW, 0))
			g_ptr_array_add(selected, module);
	}
}

static bool check_only_one(const struct format *format, const GPtrArray *selected,
			   const GPtrArray *ran, GError **error)
{
	if (selected->len == 1)
		return true;
	g_autofree char *list = list_paths(selected->len ? selected : ran);
	return fail(error, ERROR_INPUT,
		    "%s describes one binary, and %s; name one with --binary, or write all with "
		    "--output-dir:%s",
		    format->name,
		    selected->len ? "there are several" : "no program's code was read", list);
}

GPtrArray *select_modules(const struct profile *profile, struct binaries *binaries,
			  const struct export_options *options, GPtrArray *warnings, GError **error)
{
	const char *const *given = options->input.search.given;
	const struct format *format = options->format;
	bool takes_one = format->is_per_binary && !options->output_dir;
	g_autoptr(GPtrArray) ran = modules_that_ran(profile);
	g_autoptr(GPtrArray) selected = g_ptr_array_new();
	size_t given_count = given ? g_strv_length((char **)given) : 0;
	for (size_t i = 0; i < given_count; i++)
		if (!select_given(binaries, i, ran, selected))
			g_ptr_array_add(warnings, explain_absence(profile, binaries, i, ran));
	bool shows_all = format->has_stacks || format->has_call_graph;
	if (given_count && !selected->len && !shows_all) {
		g_autofree char *reason = g_ptr_array_steal_index(warnings, warnings->len - 1);
		(void)fail(error, ERROR_EMPTY, "%s", reason);
		return NULL;
	}

	bool leaves_out = format->is_per_binary || (selected->len && !shows_all);
	if (format->skips_system && !given_count)
		select_own(ran, selected);
	if (!takes_one && !selected->len)
		g_ptr_array_extend(selected, ran, NULL, NULL);
	else if (takes_one && !given_count)
		select_by_default(ran, options->input.search.vmlinux, selected);
	/* Two builds that one name fits are never summed by chance. */
	bool is_sum = format->can_sum && given_count > 1 && selected->len <= given_count;
	if (takes_one && !is_sum && !check_only_one(format, selected, ran, error))
		return NULL;
	g_ptr_array_sort(selected, modules_compare_paths);
	if (leaves_out && selected->len &&
	    !coverage_check(profile, binaries, selected, options, warnings, error))
		return NULL;
	return g_steal_pointer(&selected);
}
