#include "library/report/grid.h"

#include <stdbool.h>

#include "core/base/text.h"

char *counts_in_words(const json_t *counts)
{
	GString *words = g_string_new("");
	const char *key;
	const json_t *count;
	json_object_foreach((json_t *)counts, key, count) if (json_integer_value(count))
		g_string_append_printf(words, "%s%s %" JSON_INTEGER_FORMAT, words->len ? ", " : "",
				       key, json_integer_value(count));
	return g_strdelimit(g_string_free(words, false), "_", ' ');
}

static char *cell_text(const json_t *value)
{
	switch (value ? json_typeof(value) : JSON_NULL) {
	case JSON_STRING:
		return printable(json_string_value(value));
	case JSON_INTEGER:
		return g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
	case JSON_REAL:
		return g_strdup_printf("%.2f%%", 100 * json_real_value(value));
	case JSON_OBJECT:
		return counts_in_words(value);
	case JSON_TRUE:
		return g_strdup("yes");
	case JSON_FALSE:
		return g_strdup("no");
	default:
		return g_strdup("");
	}
}

static void string_free(void *string)
{
	g_string_free(string, true);
}

/* The first of `lines` takes the title. Numbers are set to the right. */
static void append_column(GPtrArray *lines, const struct grid_column *column, const json_t *rows)
{
	g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(cells, g_strdup(column->title));
	long width = 0;
	bool has_numbers = false;
	for (size_t i = 1; i < lines->len; i++) {
		const json_t *value = json_object_get(json_array_get(rows, i - 1), column->key);
		g_ptr_array_add(cells, cell_text(value));
		width = MAX(width, g_utf8_strlen(g_ptr_array_index(cells, i), -1));
		has_numbers |= json_is_number(value);
	}
	if (!width)
		return;
	width = MAX(width, g_utf8_strlen(column->title, -1));
	for (size_t i = 0; i < lines->len; i++) {
		const char *cell = g_ptr_array_index(cells, i);
		int padding = width - g_utf8_strlen(cell, -1);
		g_string_append_printf(g_ptr_array_index(lines, i), "  %*s%s%*s",
				       has_numbers ? padding : 0, "", cell,
				       has_numbers ? 0 : padding, "");
	}
}

void grid_append(GString *out, const char *heading, const struct grid_column *columns,
		 const json_t *rows, size_t limit)
{
	size_t count = json_array_size(rows), shown = MIN(count, limit);
	if (!count)
		return;
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(string_free);
	for (size_t i = 0; i <= shown; i++)
		g_ptr_array_add(lines, g_string_new(""));
	for (; columns->title; columns++)
		append_column(lines, columns, rows);

	g_string_append_printf(out, "\n%s\n", heading);
	for (size_t i = 0; i < lines->len; i++)
		g_string_append_printf(out, "%s\n",
				       g_strchomp(((GString *)g_ptr_array_index(lines, i))->str));
	if (shown < count)
		g_string_append_printf(out, "  and %zu more, which --json lists\n", count - shown);
}
