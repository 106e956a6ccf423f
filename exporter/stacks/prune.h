/* Keeps a large profile quick to write and to open, by giving up its most negligible detail. */
#pragma once

#include "exporter/stacks/stacks.h"

enum {
	/* `go tool pprof` takes about two seconds over this many. */
	SAMPLE_BUDGET = 100000,
};

/* How much of VALUE_COUNT lost some detail. */
struct pruning {
	const char *unit;
	uint64_t total; /* all, for comparison */
	uint64_t without_lines;
	uint64_t without_callers;
};

/*
 * Does nothing to stacks of at most `budget` samples. Otherwise the lightest samples lose their
 * line numbers; if that is not enough, the callers within the lightest calls become one frame,
 * "[pruned]".
 *
 * The totals of each thread and each function's own totals never change. Nor does the cumulative
 * total of a call that holds 1% of its thread, even if the budget is then missed.
 */
struct pruning stacks_prune(struct stacks *stacks, size_t budget);

/* Says what was lost, or returns NULL if nothing was. The caller frees the text. */
char *pruning_describe(const struct pruning *pruning);

/* Returns a sentence for each way in which the stacks are simpler than those that ran. */
GStrv stacks_notes(const struct profile *profile, const struct pruning *pruning);
