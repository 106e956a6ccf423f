/*
 * Up to release 13, GCC divides by zero when it vectorizes a loop in which some block has a count
 * of 0. So no line of such a loop may be left at 0.
 */
#pragma once

#include "exporter/gcc/graph.h"

enum {
	LOOP_SMALL_SHARE = 16, /* of a loop's count, for a line that must have some */
	LOOP_LONGEST_ARM = 8,  /* lines that may have left no code */
};

struct loop_counts {
	uint64_t least; /* for its lines: too small to mislead GCC */
	uint64_t header;
};

/* Returns a new array by block, with zeros outside the loops that ran and that GCC might vectorize.
 */
struct loop_counts *loops_find(const struct graph *graph);
