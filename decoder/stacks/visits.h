/* Counts by calling context: tallies the runs that start in each, and spreads them over blocks. */
#pragma once

#include "core/base/histogram.h"
#include "decoder/flow/runs.h"
#include "decoder/stacks/contexts.h"

struct total {
	const struct block *block;
	uint64_t count;
	uint32_t context;
};

struct visits {
	struct contexts *contexts;
	struct histogram counts; /* by run and context, of those that are not yet in the totals */
	struct table cycles;	 /* by block and context */
	GArray *totals;		 /* by ascending context */
};

void visits_init(struct visits *visits, struct contexts *contexts);

/* The run is no passage, and starts in `context`. */
static inline void visits_add(struct visits *visits, const struct run *run, uint32_t context,
			      uint64_t count)
{
	histogram_add(&visits->counts, (uintptr_t)run, context, count);
}

/* Cycles, and the instructions among which they are still to be shared equally. */
struct cycle_budget {
	uint64_t cycles, instructions;
};

void visits_spend(struct visits *visits, const struct run *run, uint32_t context,
		  struct cycle_budget *budget);

/* Brings the totals up to date. */
void visits_settle(struct visits *visits);

/* Keeps the memory within bounds, if it is called now and then. */
void visits_bound(struct visits *visits);

/* Stores the totals in the profile, and frees the rest. */
void visits_finish(struct visits *visits);
