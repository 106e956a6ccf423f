#include "core/base/text.h"

#include <stdbool.h>
#include <string.h>

#define UTF8_MARK "\xef\xbb\xbf"
#define NEXT_ITEM "\n  "

GStrv text_lines(GBytes *text)
{
	size_t size;
	const char *at = g_bytes_get_data(text, &size);
	/* PowerShell saves UTF-16. All else is passed on as it is, since a path is any bytes. */
	g_autofree char *converted =
		size >= 2 && (!memcmp(at, "\xff\xfe", 2) || !memcmp(at, "\xfe\xff", 2))
			? g_convert(at, size, "UTF-8", "UTF-16", &(size_t){0}, &size, NULL)
			: NULL;
	g_autoptr(GString) all = converted ? g_string_new_len(converted, size)
					   : g_string_new_len(at, g_bytes_get_size(text));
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

char *printable(const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	GString *safe = g_string_new("");
	for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
		gunichar character = g_utf8_get_char(at);
		bool is_safe = g_unichar_isprint(character) &&
			       (character == ' ' || !g_unichar_isspace(character));
		g_string_append_unichar(safe, is_safe ? character : '?');
	}
	return g_string_free(safe, false);
}

char *printable_message(const char *message)
{
	g_auto(GStrv) lines = g_strsplit(message, NEXT_ITEM, 0);
	for (char **line = lines; *line; line++) {
		g_autofree char *unsafe = *line;
		*line = printable(unsafe);
	}
	return g_strjoinv(NEXT_ITEM, lines);
}

char *without_controls(const char *text)
{
	GString *safe = g_string_new("");
	for (size_t size; *text; text += size) {
		gunichar character = g_utf8_get_char_validated(text, -1);
		bool is_utf8 = g_unichar_validate(character);
		size = is_utf8 ? g_unichar_to_utf8(character, NULL) : 1;
		if (g_unichar_iscntrl(is_utf8 ? character : (unsigned char)*text))
			g_string_append_c(safe, '?');
		else
			g_string_append_len(safe, text, size);
	}
	return g_string_free(safe, false);
}
