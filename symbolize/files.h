/*
 * Opens the files that a recording or a user names, which may be anything. A failure's message
 * begins with the path and gives no remedy.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Also takes a member of an APK. */
bool open_regular_file(const char *path, int *fd, GError **error);

/* Returns the lines of a regular file, as text_lines does. */
GStrv read_lines(const char *path, GError **error);
