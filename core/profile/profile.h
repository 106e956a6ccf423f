/*
 * The profile: what ran, counted by location. Decoders fill it and writers read it, and neither
 * knows the other. It holds no symbols.
 */
#pragma once

#include "core/base/array.h"
#include "core/isa/isa.h"
#include "core/profile/module.h"
#include "core/profile/stats.h"

/*
 * Straight-line code in one module that ran `count` times. A range ends at every branch, taken or
 * not, and where execution was interrupted, so ranges can overlap. Only a range from a sampled
 * branch stack runs on past untaken branches; its `isa` means nothing if its binary is not at hand.
 */
struct range_count {
	location_t first, last; /* the addresses of its first and last instructions */
	uint64_t count;
	enum isa isa;

	/* These are 0 in `ranges`. */
	uint32_t context;     /* the stack under which it ran */
	uint64_t taken;	      /* how often it ended in a taken branch */
	uint64_t cycles;      /* its share of the trace's cycle counts */
	uint64_t nanoseconds; /* and of the time between its timestamps */
};

/* An instruction that was sampled `count` times. */
struct sample_count {
	location_t at; /* NOWHERE if no mapping held it */
	uint64_t count;
	uint64_t period;  /* how many of the profile's events those samples stand for */
	uint32_t context; /* in `context_samples`, its stack; else 0 */
};

/* A taken branch. `to` may lie in another module, and is NOWHERE if the trace does not give it. */
struct branch_count {
	location_t from, to;
	uint64_t count;
};

struct thread {
	int32_t pid, tid; /* -1 if unknown */
	char *name;	  /* "" if unknown */

	/* All that it ran, if the profile's totals of functions and calls include it; else 0. */
	uint64_t instructions;

	/*
	 * It had too many stacks, and `sampled_ranges` has a sample of them. Its `context_ranges`
	 * and `context_calls` still sum to the truth, but may have a gap for any of their callers.
	 */
	bool is_sampled;
};

enum context_kind {
	CONTEXT_THREAD, /* a root: no frame of its own */
	CONTEXT_CALL,	/* the instruction at `site` made a call, or was interrupted */
	CONTEXT_GAP,	/* frames that the trace does not show */
};

/*
 * A node of the calling-context tree. The path from a root names the callers; the running function
 * is that of the range. A parent precedes its children in the array.
 */
struct context {
	enum context_kind kind;
	uint32_t parent; /* a root is its own parent */
	uint32_t thread; /* index into `threads` */
	location_t site;
};

/* A call, or a jump to the start of a function, under a known stack. */
struct context_call {
	struct branch_count branch;
	uint32_t context, callee_context; /* the same for a jump */
};

/* `function` is any location in it. `inclusive` has each instruction once, whatever the recursion.
 */
struct function_total {
	location_t function;
	uint64_t calls, inclusive;
};

/* Likewise while the callee's frame lay directly above the caller's, by call site where known. */
struct call_total {
	location_t caller, callee;
	uint64_t calls, inclusive;

	/*
	 * The cost if a tail call counts as a call by the function that makes it. That one is then
	 * the caller, in a row with no other amount. In such a row the caller can also be NOWHERE.
	 */
	uint64_t with_tails;
};

struct profile {
	struct modules modules;
	GArray *ranges;	  /* of struct range_count */
	GArray *branches; /* of struct branch_count */
	GArray *samples;  /* of struct sample_count; only from inputs that give no ranges */

	/* Formats with call stacks get these instead of the three above. */
	GArray *threads;	 /* of struct thread */
	GArray *contexts;	 /* of struct context */
	GArray *context_ranges;	 /* of struct range_count */
	GArray *context_calls;	 /* of struct context_call; only on request */
	GArray *context_samples; /* of struct sample_count; from all inputs but a whole trace */
	GArray *sampled_ranges;	 /* of struct range_count, whose amounts are estimates */
	GArray *function_totals; /* of struct function_total */
	GArray *call_totals;	 /* of struct call_total */
	bool cycles_collapsed;	 /* a cycle of call sites that repeated at once is kept once */
	bool recursion_folded;	 /* counts of version 1 went back to any site that recurred */

	char *event;	       /* that was sampled, as perf names it; NULL for a whole trace */
	uint64_t periods;      /* the sum of those of all samples */
	GPtrArray *selections; /* for inputs that were narrowed, the options that did it; sorted */
	struct stats stats;

	/* It counts all that its threads ran from start to end, so what it lacks never ran. */
	bool is_whole;
};

struct profile *profile_new(void);
void profile_free(struct profile *profile);

typedef struct profile Profile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

enum {
	MAX_SELECTIONS = 16 /* in a sum over a fleet, each input can have its own */
};

/* Adds a copy to `selections`, which keeps the first ones in their order, and each once. */
void profile_add_selection(struct profile *profile, const char *options);

/* Adds a thread and returns its root context. */
uint32_t profile_add_thread(struct profile *profile, int32_t pid, int32_t tid, const char *name);

/* Adds a child of `parent` and returns it. */
uint32_t profile_add_context(struct profile *profile, uint32_t parent, enum context_kind kind,
			     location_t site);

static inline const struct context *profile_context(const struct profile *profile, uint32_t index)
{
	return &g_array_index(profile->contexts, struct context, index);
}

static inline const struct thread *profile_thread(const struct profile *profile, uint32_t context)
{
	return &g_array_index(profile->threads, struct thread,
			      profile_context(profile, context)->thread);
}

/*
 * Sums repeated entries and sorts: ranges by context, first and last; samples by context and
 * location; branches by source and target, and calls by context before those. Writers expect this
 * order, which makes output independent of how work was shared.
 */
void profile_normalize(struct profile *profile);
