/* Our values as Jansson's. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdint.h>

static inline json_t *json_count(uint64_t count)
{
	return json_integer(MIN(count, INT64_MAX));
}

/* Takes any bytes, and gives null for NULL. */
static inline json_t *json_text(const char *bytes)
{
	if (!bytes)
		return json_null();
	g_autofree char *valid = g_utf8_make_valid(bytes, -1);
	return json_string(valid);
}
