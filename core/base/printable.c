#include "core/base/printable.h"

#include <glib.h>
#include <stdbool.h>

#define NEXT_ITEM "\n  "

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
