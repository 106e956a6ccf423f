#include "library/inputs/list.h"

#include <stdint.h>

#include "core/base/error.h"
#include "core/base/text.h"
#include "library/inputs/file.h"

static bool holds_file(const char *folder, const char *name)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);
	return g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

/* A CoreSight snapshot, and a folder that perf wrote, are one input each. */
static bool is_folder_of_inputs(const char *path)
{
	return !g_str_equal(path, "-") && g_file_test(path, G_FILE_TEST_IS_DIR) &&
	       !holds_file(path, "snapshot.ini") && !holds_file(path, "data");
}

static int compare_paths(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

/* Leaves out hidden files, such as those that a copy in progress keeps. */
static GPtrArray *entries_of(const char *folder, GError **error)
{
	g_autoptr(GError) cause = NULL;
	g_autoptr(GDir) directory = g_dir_open(folder, 0, &cause);
	if (!directory) {
		(void)fail(error, ERROR_INPUT, "%s; name a readable folder", cause->message);
		return NULL;
	}
	GPtrArray *entries = g_ptr_array_new_with_free_func(g_free);
	for (const char *name; (name = g_dir_read_name(directory));)
		if (*name != '.')
			g_ptr_array_add(entries, g_build_filename(folder, name, NULL));
	g_ptr_array_sort(entries, compare_paths);
	return entries;
}

static bool add_path(struct input_list *list, const char *path, uint64_t weight, GError **error)
{
	if (!is_folder_of_inputs(path)) {
		g_ptr_array_add(list->paths, g_strdup(path));
		g_array_append_val(list->weights, weight);
		return true;
	}
	g_ptr_array_add(list->listings, g_strdup(path));
	g_autoptr(GPtrArray) entries = entries_of(path, error);
	for (size_t i = 0; entries && i < entries->len; i++) {
		const char *entry = g_ptr_array_index(entries, i);
		/* A link such as `latest` would count its inputs twice, or without end. */
		if (g_file_test(entry, G_FILE_TEST_IS_SYMLINK) && is_folder_of_inputs(entry))
			continue;
		if (!add_path(list, entry, weight, error))
			return false;
	}
	return entries;
}

/* Returns "" for a blank line or a comment. A file's name can look like either, or hold spaces. */
static const char *path_on_line(char *line)
{
	if (g_file_test(line, G_FILE_TEST_EXISTS) ||
	    g_file_test(g_strstrip(line), G_FILE_TEST_EXISTS))
		return line;
	size_t length = strlen(line);
	if (length >= 2 && line[0] == '"' && line[length - 1] == '"') {
		line[length - 1] = 0;
		return line + 1;
	}
	return *line == '#' ? "" : line;
}

static bool add_listed(struct input_list *list, const char *file, uint64_t weight, GError **error)
{
	g_autoptr(GBytes) text = read_text(file, error);
	if (!text)
		return false;
	g_ptr_array_add(list->listings, g_strdup(file));
	g_auto(GStrv) lines = text_lines(text);
	for (size_t i = 0; lines[i]; i++) {
		const char *path = path_on_line(lines[i]);
		if (*path && !g_file_test(path, G_FILE_TEST_EXISTS)) {
			g_autofree char *shown = g_utf8_make_valid(path, -1);
			return fail(
				error, ERROR_INPUT,
				"line %zu of %s names %s, which is not there; list one input on "
				"each line, by its path from the current folder",
				i + 1, file, shown);
		}
		if (*path && !add_path(list, path, weight, error))
			return false;
	}
	return true;
}

static bool add_named(struct input_list *list, const char *name, uint64_t weight, GError **error)
{
	size_t before = list->paths->len;
	bool is_list = *name == '@' && !g_file_test(name, G_FILE_TEST_EXISTS);
	if (is_list ? !add_listed(list, name + 1, weight, error)
		    : !add_path(list, name, weight, error))
		return false;
	if (list->paths->len > before)
		return true;
	if (is_list)
		return fail(error, ERROR_INPUT, "%s is empty; list one input on each line",
			    name + 1);
	return fail(error, ERROR_INPUT,
		    "%s: this folder holds neither snapshot.ini nor any other file; name a "
		    "perf.data file, or a folder of inputs",
		    name);
}

static bool parse_weights(const char *const *texts, size_t inputs, GArray *weights, GError **error)
{
	g_autofree char *joined = g_strjoinv(",", (char **)texts);
	g_auto(GStrv) numbers = g_strsplit(*joined ? joined : " ", ",", 0);
	for (char **number = numbers; *number; number++) {
		guint64 weight;
		if (!g_ascii_string_to_unsigned(g_strstrip(*number), 10, 1, INT64_MAX, &weight,
						NULL))
			return fail(error, ERROR_USAGE,
				    "--weight takes whole numbers from 1 up, and not \"%s\"",
				    *number);
		g_array_append_val(weights, weight);
	}
	return weights->len == inputs ||
	       fail(error, ERROR_USAGE,
		    "the weights (%u) do not match the inputs (%zu); give one --weight for each "
		    "input, in their order",
		    weights->len, inputs);
}

bool input_list_fill(struct input_list *zeroed, const char *const *names,
		     const char *const *weights, GError **error)
{
	zeroed->paths = g_ptr_array_new_null_terminated(1, g_free, true);
	zeroed->weights = ARRAY_OF(uint64_t);
	zeroed->listings = g_ptr_array_new_null_terminated(1, g_free, true);
	g_autoptr(GArray) given = ARRAY_OF(uint64_t);
	if (weights && !parse_weights(weights, g_strv_length((char **)names), given, error))
		return false;
	for (size_t i = 0; names[i]; i++)
		if (!add_named(zeroed, names[i], weights ? g_array_index(given, uint64_t, i) : 1,
			       error))
			return false;
	return true;
}

void input_list_clear(struct input_list *list)
{
	g_clear_pointer(&list->paths, g_ptr_array_unref);
	g_clear_pointer(&list->weights, g_array_unref);
	g_clear_pointer(&list->listings, g_ptr_array_unref);
}
