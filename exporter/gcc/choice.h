/*
 * GCC gives a block the count of its busiest listed line, and infers the other blocks and all edges
 * from those. A line that spans several blocks has no one true count, so this tries GCC's inference
 * on the machine code, and chooses for each line the count, or the absence, that errs least.
 */
#pragma once

#include "exporter/gcc/graph.h"

struct chosen_line {
	GArray *blocks;	   /* the numbers of those that hold the line; not empty */
	uint64_t least;	   /* the lowest count that it may be given */
	bool is_required;  /* it may not be left out */
	bool is_one_block; /* when GCC reads the profile, so it has a true count */

	uint64_t busiest; /* the rest is the result */
	uint64_t count;	  /* which is raised from what the caller put here */
	bool is_listed;
};

/* `lines` holds pointers to struct chosen_line. */
void choose_counts(const struct graph *graph, const GPtrArray *lines);
