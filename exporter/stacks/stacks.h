/*
 * Symbolized call stacks and their counts: what the formats for people share. The order of
 * everything here follows from the profile alone.
 */
#pragma once

#include "core/profile/profile.h"
#include "exporter/stacks/places.h"

/* What a sample counts. */
enum value {
	VALUE_COUNT,  /* the instructions of a whole trace, else the samples */
	VALUE_CALLS,  /* how often the function was entered */
	VALUE_TAKEN,  /* taken branches */
	VALUE_EVENTS, /* the cycles of a whole trace, else the samples' periods */
	VALUE_KINDS,
};

/* A node of the tree of callers. Its descendants follow it directly. */
struct caller {
	uint32_t parent; /* a root, which stands for a thread and has no place, is its own parent */
	uint32_t place;
	uint32_t thread; /* index into the profile's threads */
};

/* What ran at one place under one stack of callers. */
struct sample {
	uint32_t caller, place;
	uint64_t values[VALUE_KINDS];
};

/* How much of VALUE_COUNT lost some detail. */
struct pruning {
	uint64_t total; /* all, for comparison */
	uint64_t without_lines;
	uint64_t without_callers;
};

struct stacks {
	struct places places;
	GArray *callers;  /* of struct caller */
	GArray *samples;  /* of struct sample, by caller */
	const char *unit; /* as stacks_unit gives it */
	struct pruning pruning;
};

enum {
	/* `go tool pprof` takes about two seconds over this many. */
	SAMPLE_BUDGET = 100000,
};

/* What VALUE_COUNT counts. */
static inline const char *stacks_unit(const struct profile *profile)
{
	return profile->event ? "samples" : "instructions";
}

/*
 * Fails if the profile has no stacks. The result borrows the profile and the binaries.
 *
 * Above `budget` samples, the lightest lose their line numbers; if that is not enough, the callers
 * within the lightest calls become one frame, "[pruned]". The totals of each thread and each
 * function's own totals never change. Nor does the cumulative total of a call that holds 1% of its
 * thread, even if the budget is then missed.
 */
struct stacks *stacks_new(const struct profile *profile, struct binaries *binaries,
			  enum detail detail, size_t budget, GError **error);
void stacks_free(struct stacks *stacks);

typedef struct stacks Stacks;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stacks, stacks_free)

static inline const struct caller *stacks_caller(const struct stacks *stacks, uint32_t index)
{
	return &g_array_index(stacks->callers, struct caller, index);
}

static inline bool stacks_is_root(const struct stacks *stacks, uint32_t caller)
{
	return stacks_caller(stacks, caller)->parent == caller;
}
