/* Text files as editors and shells really save them. */
#pragma once

#include "core/base/cursor.h"

/* Reads a file or a pipe whole; "-" is standard input. The message lacks the path. */
GBytes *read_whole(const char *path, GError **error);

/*
 * Returns the lines of UTF-8 or UTF-16 text, without a byte order mark. A line ends at LF, CRLF,
 * CR or NUL. Bytes that are not UTF-8 stay as they are.
 */
GStrv text_lines(GBytes *text);
