/* Text files as editors and shells really save them. */
#pragma once

#include <glib.h>

/*
 * Returns the lines of UTF-8 or UTF-16 text, without a byte order mark. A line ends at LF, CRLF,
 * CR or NUL. Bytes that are not UTF-8 stay as they are.
 */
GStrv text_lines(GBytes *text);
