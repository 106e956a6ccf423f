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
 * not, and where execution was interrupted, so ranges can overlap.
 */
struct range_count {
	location_t first, last; /* the addresses of its first and last instructions */
	uint64_t count;
	enum isa isa;
	uint32_t context; /* in `context_ranges`, the stack under which it ran; else 0 */
};

/* A taken branch. `to` may lie in another module, and is NOWHERE if the trace does not give it. */
struct branch_count {
	location_t from, to;
	uint64_t count;
};

struct thread {
	int32_t pid, tid; /* -1 if unknown */
	char *name;	  /* "" if unknown */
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

struct profile {
	struct modules modules;
	GArray *ranges;	  /* of struct range_count */
	GArray *branches; /* of struct branch_count */

	/* Formats with call stacks get these instead of the two above. */
	GArray *threads;	/* of struct thread */
	GArray *contexts;	/* of struct context */
	GArray *context_ranges; /* of struct range_count */
	GArray *context_calls;	/* of struct context_call; only on request */
	bool recursion_folded;	/* some call continued in an outer context of the same call site */

	struct stats stats;
};

struct profile *profile_new(void);
void profile_free(struct profile *profile);

typedef struct profile Profile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

/* Adds a thread and returns its root context. */
uint32_t profile_add_thread(struct profile *profile, int32_t pid, int32_t tid, const char *name);

/* Adds a child of `parent` and returns it. */
uint32_t profile_add_context(struct profile *profile, uint32_t parent, enum context_kind kind,
			     location_t site);

static inline const struct context *profile_context(const struct profile *profile, uint32_t index)
{
	return &g_array_index(profile->contexts, struct context, index);
}

/*
 * Sums repeated entries and sorts: ranges by context, first and last; branches by source and
 * target, and calls by context before those. Writers expect this order, which makes output
 * independent of how work was shared.
 */
void profile_normalize(struct profile *profile);
