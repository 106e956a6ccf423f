#include "core/base/text.h"

#include <stdbool.h>
#include <string.h>

#define UTF8_MARK "\xef\xbb\xbf"

static GString *as_utf8(GBytes *bytes)
{
	size_t size, converted_size;
	const char *raw = g_bytes_get_data(bytes, &size);
	bool is_utf16 = size >= 2 && (!memcmp(raw, "\xff\xfe", 2) || !memcmp(raw, "\xfe\xff", 2));
	g_autofree char *converted =
		is_utf16 ? g_convert(raw, size, "UTF-8", "UTF-16", &size, &converted_size, NULL)
			 : NULL;
	return converted ? g_string_new_len(converted, converted_size)
			 : g_string_new_len(raw, g_bytes_get_size(bytes));
}

GStrv text_lines(GBytes *text)
{
	g_autoptr(GString) all = as_utf8(text);
	g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
	for (char *line = all->str, *end = line + all->len; line < end;) {
		/* Files that were joined have a mark in the middle. */
		if (g_str_has_prefix(line, UTF8_MARK))
			line += strlen(UTF8_MARK);
		char *stop = line + strcspn(line, "\r\n");
		char *next = stop + (g_str_has_prefix(stop, "\r\n") ? 2 : 1);
		*stop = 0;
		g_strv_builder_add(lines, line);
		line = next;
	}
	return g_strv_builder_end(lines);
}
