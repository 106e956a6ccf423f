/* Inputs that are small enough to be read at once. */
#pragma once

#include "core/base/cursor.h"

/* Reads a file or a pipe whole; "-" is standard input. The message lacks the path. */
GBytes *read_whole(const char *path, GError **error);
