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

/* Of a CPU, process or thread; null for -1. */
static inline json_t *json_id(int32_t id)
{
	return id < 0 ? json_null() : json_integer(id);
}

static inline void json_append_document(const json_t *document, GString *out)
{
	g_autofree char *text = json_dumps(document, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
	g_string_append_c(g_string_append(out, text), '\n');
}
