#include "recorder/exec/selection.h"

#include <fnmatch.h>
#include <stdlib.h>

/* libtool puts this before the name of a program that it links again to run it uninstalled. */
#define LIBTOOL_PREFIX "lt-"

/* A relative path starts from the current folder, whose own name is no pattern. */
static char *absolute_pattern(const char *pattern)
{
	if (!strchr(pattern, '/') || *pattern == '*')
		return g_strdup(pattern);
	g_autofree char *folder = realpath(".", NULL);
	g_autoptr(GString) escaped = g_string_new(NULL);
	for (const char *at = folder ?: "/"; *at; at++)
		g_string_append_printf(escaped, *at == '/' ? "%c" : "\\%c", *at);
	return g_canonicalize_filename(pattern, escaped->str);
}

void selection_init(struct selection *selection, char **patterns)
{
	selection->patterns = g_ptr_array_new_with_free_func(g_free);
	selection->passed_over = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (; patterns && *patterns; patterns++)
		g_ptr_array_add(selection->patterns, absolute_pattern(*patterns));
}

void selection_clear(struct selection *selection)
{
	g_ptr_array_unref(selection->patterns);
	g_hash_table_unref(selection->passed_over);
}

static bool fits(const char *pattern, const char *path)
{
	if (strchr(pattern, '/'))
		return !fnmatch(pattern, path, 0);
	g_autofree char *name = g_path_get_basename(path);
	return !fnmatch(pattern, name, 0) || (g_str_has_prefix(name, LIBTOOL_PREFIX) &&
					      !fnmatch(pattern, name + strlen(LIBTOOL_PREFIX), 0));
}

bool selection_takes(struct selection *selection, const char *path)
{
	if (!selection->patterns->len)
		return true;
	g_autofree char *plain = g_canonicalize_filename(path, "/"), *real = realpath(path, NULL);
	for (size_t i = 0; i < selection->patterns->len; i++) {
		const char *pattern = g_ptr_array_index(selection->patterns, i);
		if (fits(pattern, plain) || (real && fits(pattern, real)))
			return true;
	}
	g_hash_table_add(selection->passed_over, g_path_get_basename(path));
	return false;
}

char *selection_list_others(const struct selection *selection)
{
	g_autoptr(GList) names =
		g_list_sort(g_hash_table_get_keys(selection->passed_over), (GCompareFunc)strcmp);
	GString *text = g_string_new(NULL);
	for (const GList *name = names; name; name = name->next)
		g_string_append_printf(text, "%s%s", (char *)name->data, name->next ? ", " : "");
	return g_string_free(text, false);
}
