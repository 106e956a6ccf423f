/* The source lines in a jitdump's DEBUG_INFO records. */
#pragma once

#include "core/base/cursor.h"
#include "core/profile/jit_code.h"

struct described_function {
	struct jit_load load;
	const char *name;
	struct cursor entries;
};

/* Returns a new array of struct listed_line. Its file names point into the entries or `names`. */
GArray *jit_lines_read(const GArray *functions, GStringChunk *names);
