/* Exact counts by calling context: tallies the runs that start in each, and spreads them over
 * blocks. */
#pragma once

#include "core/base/histogram.h"
#include "decoder/graph/counts.h"
#include "decoder/stacks/contexts.h"
#include "decoder/stacks/effects.h"

/* A thread's root in the profile, and a context of the tree that the threads share. */
typedef uint64_t owner_t;

static inline owner_t owner_of(uint32_t root, uint32_t context)
{
	return (uint64_t)root << 32 | context;
}

/* Counts of blocks under stacks. */
struct rows {
	struct contexts contexts;
	struct table blocks; /* by edge and owner; `extra` has the cycles */
};

void rows_init(struct rows *rows, size_t max_contexts);
void rows_clear(struct rows *rows);

static inline void rows_add(struct rows *rows, owner_t owner, edge_t edge, uint64_t count,
			    uint64_t cycles)
{
	struct slot *slot = table_get(&rows->blocks, edge, owner);
	slot->count += count;
	slot->extra += cycles;
}

#define OWN_ROOTS UINT32_MAX

/* Appends to one of the profile's lists of ranges: all under `root`, or under their OWN_ROOTS. */
void rows_store(struct rows *rows, const struct blocks *blocks, struct profile *profile,
		GArray *ranges, uint32_t root);

struct visits {
	struct rows rows;
	struct histogram runs; /* by effect and owner, of those that are not yet in the rows */
	struct table branches; /* the open ones that are no returns, by edge and target */
	struct table entries;  /* their counts, by index in that table and owner */
	struct effects *effects;
};

void visits_init(struct visits *visits, struct effects *effects, size_t max_contexts);
void visits_clear(struct visits *visits);

/* The effect does not switch stacks, and starts in the owner's context. */
static inline void visits_add_run(struct visits *visits, const struct effect *effect, owner_t owner)
{
	histogram_add(&visits->runs, (uintptr_t)effect, owner, 1);
}

void visits_add_block(struct visits *visits, const struct run_details *run, size_t index,
		      owner_t owner, uint64_t count, uint64_t cycles);

/* Brings the rows up to date, which then need no effect. */
void visits_settle(struct visits *visits);

/* Adds counts whose callers are not known. `cycles` has them by edge. */
void visits_add_plain(struct visits *visits, const struct counts *counts,
		      const struct table *cycles);

/* Stores the calls that each context makes, and its jumps to the start of a function. */
void visits_store_calls(struct visits *visits, struct profile *profile, uint32_t root);
