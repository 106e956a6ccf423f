/* Inputs that are no recordings: telling them by their first bytes, and reading them. */
#pragma once

#include "core/profile/summary.h"

/* Returns INPUT_COUNTS, INPUT_RANGES, or INPUT_UNKNOWN for all else. A pipe keeps its bytes. */
enum input_kind input_kind_of(const char *path);

/* Reads a file or a pipe whole; "-" is standard input. The message lacks the path. */
GBytes *read_whole(const char *path, GError **error);

/* Likewise, and fails if its lines would not fit in memory, as those of a sparse file may not. */
GBytes *read_text(const char *path, GError **error);
