/*
 * Symbolized call stacks and their counts: what the formats for people share. The order of
 * everything here follows from the profile alone.
 */
#pragma once

#include "core/profile/profile.h"
#include "exporter/stacks/places.h"

/* What a sample counts. */
enum value {
	VALUE_COUNT,  /* what shares are taken of, in the stacks' unit */
	VALUE_CALLS,  /* how often the function was entered */
	VALUE_TAKEN,  /* taken branches */
	VALUE_EVENTS, /* the cycles of a whole trace, else the samples' periods */
	VALUE_TIME,   /* in nanoseconds, where a trace has measured it */
	VALUE_KINDS,
	VALUE_SAMPLES = VALUE_CALLS, /* their number, as they tell of no calls */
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

/* What ran at one place, under all callers and in all threads. It is never an estimate. */
struct line_total {
	uint64_t values[VALUE_KINDS];
};

struct stacks {
	struct places places;
	GArray *callers;     /* of struct caller */
	GArray *samples;     /* of struct sample, by caller */
	GArray *line_totals; /* by place; empty unless the style asks for them */
	const char *unit;    /* as stacks_unit gives it */
	bool is_sampled;
	double error; /* then the largest in a function's inclusive share */
	bool is_cut;  /* some are deeper than MAX_STACK_DEPTH, and the callers' order is lost */
};

enum {
	MAX_STACK_DEPTH = 1024
};

struct stacks_style {
	enum detail detail;
	bool by_thread;	      /* else all stacks are the first thread's */
	bool has_addresses;   /* with lines: the instructions of hot functions are told apart */
	bool has_line_totals; /* whose places have lines, whatever the detail of the stacks */

	/*
	 * Above this many, the stacks are a sample, and one frame stands for the middle of a deep
	 * one. With 0, all counts are exact, and a sampled thread's may be under a gap.
	 */
	size_t budget;
};

/* What VALUE_COUNT counts: "instructions", "samples", or "events" if their periods differ. */
const char *stacks_unit(const struct profile *profile);

/* Has them told apart in the hottest, and in as many more as about `room` samples allow. */
void choose_hot_functions(struct places *places, const struct profile *profile, size_t room);

/* Fails if the profile has no stacks. The result borrows the profile and the binaries. */
struct stacks *stacks_new(const struct profile *profile, struct binaries *binaries,
			  struct stacks_style style, GError **error);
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
