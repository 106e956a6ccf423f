/* lcov's tracefile, which genhtml reads. Only a whole trace lists what never ran. */
#include <inttypes.h>

#include "core/base/error.h"
#include "core/base/text.h"
#include "exporter/lcov/coverage.h"

struct tracefile {
	GString *out;
	bool is_whole;
	size_t found, hit; /* of the list that is being written */
};

/* Counts an item, and says whether to write it. */
static bool take(struct tracefile *file, uint64_t count)
{
	file->hit += count != 0;
	file->found += count || file->is_whole;
	return count || file->is_whole;
}

static gboolean put_function(void *symbol, void *value, void *self)
{
	struct tracefile *file = self;
	const struct covered_function *function = value;
	if (!take(file, function->calls))
		return false;
	/* genhtml would end the name at a comma. */
	g_autofree char *name = g_strdelimit(without_controls(symbol), ",", ';');
	g_string_append_printf(file->out, "FN:%" PRIu32 ",%s\nFNDA:%" PRIu64 ",%s\n",
			       function->line, name, function->calls, name);
	return false;
}

static gboolean put_branches(void *number, void *value, void *self)
{
	struct tracefile *file = self;
	GTree *branches = ((const struct covered_line *)value)->branches;
	GTreeNode *node = branches ? g_tree_node_first(branches) : NULL;
	for (unsigned i = 0; node; node = g_tree_node_next(node), i++) {
		const struct covered_branch *branch = g_tree_node_value(node);
		const uint64_t counts[] = {branch->not_taken, branch->taken};
		for (unsigned way = 0; way < G_N_ELEMENTS(counts); way++) {
			if (!take(file, counts[way]))
				continue;
			g_string_append_printf(file->out, "BRDA:%u,%u,%u,",
					       GPOINTER_TO_UINT(number), i, way);
			if (branch->not_taken || branch->taken)
				g_string_append_printf(file->out, "%" PRIu64 "\n", counts[way]);
			else
				g_string_append(file->out, "-\n");
		}
	}
	return false;
}

static gboolean put_line(void *number, void *value, void *self)
{
	struct tracefile *file = self;
	const struct covered_line *line = value;
	/* As in gcov, the line that declares a function runs with each call. */
	uint64_t count = MAX(line->runs, line->calls);
	if (take(file, count))
		g_string_append_printf(file->out, "DA:%u,%" PRIu64 "\n", GPOINTER_TO_UINT(number),
				       count);
	return false;
}

static void put_list(struct tracefile *file, GTree *items, GTraverseFunc put, const char *tag)
{
	file->found = file->hit = 0;
	g_tree_foreach(items, put, file);
	g_string_append_printf(file->out, "%sF:%zu\n%sH:%zu\n", tag, file->found, tag, file->hit);
}

static gboolean put_source(void *path, void *value, void *self)
{
	struct tracefile *file = self;
	const struct covered_file *source = value;
	size_t start = file->out->len;
	g_autofree char *safe = without_controls(path);
	g_string_append_printf(file->out, "TN:\nSF:%s\n", safe);
	put_list(file, source->functions, put_function, "FN");
	put_list(file, source->lines, put_branches, "BR");
	put_list(file, source->lines, put_line, "L");
	g_string_append(file->out, "end_of_record\n");
	if (!file->found)
		g_string_truncate(file->out, start);
	return false;
}

static void add_binary(GTree *files, const struct writer_input *input, struct module *module)
{
	g_autoptr(GPtrArray) only = g_ptr_array_new();
	g_ptr_array_add(only, module);
	struct writer_input one = *input;
	one.modules = only;
	struct executed code;
	g_autoptr(GError) absence = NULL;
	if (!executed_open(&code, &one, &absence)) {
		warn(input->warnings, "coverage is missing: %s", absence->message);
		return;
	}
	coverage_add(files, &code);
	g_autofree char *problem = binary_debug_problem(code.binary);
	if (problem)
		warn(input->warnings, "coverage is missing: %s", problem);
}

bool write_lcov(const struct writer_input *input, GString *out, GError **error)
{
	const struct profile *profile = input->profile;
	if (profile->event)
		return fail(error, ERROR_UNSUPPORTED,
			    "samples cannot tell how often a line ran; record a trace, for example "
			    "with `trace2prof record --emulate`");
	g_autoptr(GTree) files = coverage_new();
	for (size_t i = 0; i < input->modules->len; i++)
		add_binary(files, input, g_ptr_array_index(input->modules, i));
	g_tree_foreach(files, put_source, &(struct tracefile){out, .is_whole = profile->is_whole});
	if (!out->len)
		return fail(
			error, ERROR_EMPTY,
			"no code that ran has source lines; build with -g, or name a library with "
			"--binary");
	if (!profile->is_whole)
		warn(input->warnings, "the trace is not whole, so only what was seen to run is "
				      "listed, and counts can be too low; for all that never ran, "
				      "record from start to end and select nothing");
	return true;
}
