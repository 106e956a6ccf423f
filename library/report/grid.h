/* Lists of JSON objects as aligned text. */
#pragma once

#include <glib.h>
#include <jansson.h>

struct grid_column {
	const char *title, *key; /* a NULL title ends a list of columns */
};

/*
 * Appends a row for each of the first `limit` objects, and says how many are left. Real numbers are
 * shown as percentages, and an object as its counts that are not 0. A column of nothing but nulls
 * and empty texts is left out, and so is an empty table.
 */
void grid_append(GString *out, const char *heading, const struct grid_column *columns,
		 const json_t *rows, size_t limit);

/* Returns a new list such as "overflows 2, bad packets 1" of the counts that are not 0. */
char *counts_in_words(const json_t *counts);

/* NULL if the object has no such text. */
static inline const char *text_of(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}
