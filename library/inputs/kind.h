/* Tells counts and ranges from recordings by their first bytes. */
#pragma once

#include "core/profile/summary.h"

/* Returns INPUT_COUNTS, INPUT_RANGES, or INPUT_UNKNOWN for all else. A pipe keeps its bytes. */
enum input_kind input_kind_of(const char *path);
