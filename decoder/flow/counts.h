/* Plain counts: ranges and branches, from paths in any order. One per worker. */
#pragma once

#include "core/base/histogram.h"
#include "core/profile/profile.h"
#include "decoder/flow/path.h"

struct counts {
	/* Each run with the start of the next: one look-up counts both the run and its exit. */
	struct histogram pairs;
	struct table runs, blocks;
	struct table exits; /* by source, and a target that only the trace knew */
};

void counts_init(struct counts *counts);
void counts_clear(struct counts *counts);

/*
 * Adds `count` times some steps, the last of which led to `end`. Counts are kept modulo 2^64, so -1
 * takes them back.
 */
void counts_add_steps(struct counts *counts, const struct run *const *steps, size_t step_count,
		      location_t end, uint64_t count);

/* Keeps the memory within bounds, if it is called now and then. */
void counts_bound(struct counts *counts);

/* Once, after the last path: the costly half of counts_store, which needs no lock. */
void counts_expand(struct counts *counts);

/* Returns the number of instructions. */
uint64_t counts_store(struct counts *counts, struct profile *profile);
