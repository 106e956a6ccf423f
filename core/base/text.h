/* Text from outside: files as editors and shells save them, and names that are unsafe to show. */
#pragma once

#include <glib.h>

/*
 * Returns the lines of UTF-8 or UTF-16 text, without a byte order mark. A line ends at LF, CRLF,
 * CR or NUL. Bytes that are not UTF-8 stay as they are.
 */
GStrv text_lines(GBytes *text);

/* Returns a new copy in valid UTF-8 that can neither break a line nor steer a terminal. */
char *printable(const char *text);

/*
 * Likewise for a message, which can end in a list: the line breaks that two spaces follow stay. Its
 * items are printable already.
 */
char *printable_message(const char *message);

/*
 * For text that a program will read: a new copy with a question mark for each control character.
 * All other bytes stay, so a name in any encoding still finds its file.
 */
char *without_controls(const char *text);
