/* Exact counts by calling context. Runs are counted first, and spread over their blocks later. */
#pragma once

#include "core/base/table.h"
#include "decoder/graph/counts.h"
#include "decoder/stacks/contexts.h"
#include "decoder/stacks/effects.h"
#include "decoder/stacks/pace.h"

/* A thread's root in the profile, and a context of the tree that the threads share. */
typedef uint64_t owner_t;

static inline owner_t owner_of(uint32_t root, uint32_t context)
{
	return (uint64_t)root << 32 | context;
}

DEFINE_TABLE2(row_table, edge_t, edge, owner_t, owner, uint64_t count; struct duration duration);
/* `time_each` sums pace_time_each, and so is the time of any one instruction of the run. */
DEFINE_TABLE2(run_counts, const struct effect *, effect, owner_t, owner, uint64_t count, time_each);
DEFINE_TABLE2(branch_counts, size_t, branch, owner_t, owner, uint64_t count);

/* Counts of blocks under stacks. */
struct rows {
	struct contexts contexts;
	struct row_table blocks;
};

void rows_init(struct rows *rows, size_t max_contexts);
void rows_clear(struct rows *rows);

static inline void rows_add(struct rows *rows, owner_t owner, edge_t edge, uint64_t count,
			    struct duration duration)
{
	struct row_table_entry *slot = row_table_get(&rows->blocks, edge, owner);
	slot->count += count;
	duration_add(&slot->duration, duration);
}

#define OWN_ROOTS UINT32_MAX

/* Appends to one of the profile's lists of ranges: all under `root`, or under their OWN_ROOTS. */
void rows_store(struct rows *rows, const struct blocks *blocks, struct profile *profile,
		GArray *ranges, uint32_t root);

struct context_counts {
	struct rows rows;
	struct run_counts runs; /* those that are not yet in the rows */
	/* Runs wait here to be counted together, so that their cache misses overlap. */
	size_t pending_count;
	struct pending_run {
		const struct effect *effect;
		owner_t owner;
		uint64_t time_each;
	} pending[128];
	struct target_counts branches; /* the open ones that are no returns, by edge and target */
	struct branch_counts entries;  /* their counts, by index in that table and owner */
	struct effects *effects;
};

void context_counts_init(struct context_counts *exact, struct effects *effects,
			 size_t max_contexts);
void context_counts_clear(struct context_counts *exact);

void context_counts_count_pending(struct context_counts *exact);

/* The effect does not switch stacks, and starts in the owner's context. */
static inline void context_counts_add_run(struct context_counts *exact, const struct effect *effect,
					  owner_t owner, uint64_t time_each)
{
	struct table_index index = exact->runs.index;
	__builtin_prefetch(&index.words[run_counts_hash(effect, owner) & index.mask]);
	exact->pending[exact->pending_count++] = (struct pending_run){effect, owner, time_each};
	if (G_UNLIKELY(exact->pending_count == G_N_ELEMENTS(exact->pending)))
		context_counts_count_pending(exact);
}

void context_counts_add_block(struct context_counts *exact, const struct run_details *run,
			      size_t index, owner_t owner, uint64_t count,
			      struct duration duration);

/* For a branch into a function, from a block that is not counted. */
void context_counts_add_entry(struct context_counts *exact, edge_t edge, location_t target,
			      owner_t owner, uint64_t count);

/* Moves the counts of runs to the rows, after which the effects may be freed. */
void context_counts_settle(struct context_counts *exact);

DEFINE_TABLE(edge_durations, edge_t, edge, struct duration duration);

/* Adds counts whose callers are not known. */
void context_counts_add_plain(struct context_counts *exact, const struct counts *counts,
			      const struct edge_durations *durations);

/* Stores the calls that each context makes, and its jumps to the start of a function. */
void context_counts_store_calls(struct context_counts *exact, struct profile *profile,
				uint32_t root);
