/*
 * The part of a walk that a native engine's hot loop keeps in registers. It goes from a known
 * position in an open segment, and leaves whatever is irregular to the engine's own code.
 */
#pragma once

#include "decoder/graph/walk.h"

/* A native engine's hot loop. It takes groups: some outcomes, and the target that follows them. */
struct packet_reader {
	const uint8_t *at;
	uint64_t history[3]; /* earlier addresses, against which packets abbreviate theirs */
	uint64_t left;	     /* outcomes that it has read and could not take, packed; or 0 */

	/* Takes the groups that start before `limit`. False if anything else stops it. */
	bool (*follow)(struct packet_reader *reader, struct walk *walk, const uint8_t *limit);
};

/* Goes as far as the reader can towards `end`, and returns its `left`. */
uint64_t fast_path_read(struct walk *walk, struct packet_reader *reader, const uint8_t *end);

struct fast_path {
	struct walk *walk;
	uint64_t address;
	struct run **next_step;
	struct run_index index;
	uint32_t space;
	size_t depth; /* of the return stack */
};

static inline struct fast_path fast_path_begin(struct walk *walk)
{
	return (struct fast_path){walk,
				  walk->address,
				  walk->next_step,
				  walk->runs.index,
				  walk->space_number,
				  walk->returns.depth};
}

static inline void fast_path_end(const struct fast_path *path)
{
	path->walk->address = path->address;
	path->walk->next_step = path->next_step;
	path->walk->returns.depth = path->depth;
}

G_ALWAYS_INLINE static inline struct run *fast_path_find(struct fast_path *path, uint64_t outcomes,
							 uint64_t target)
{
	struct run *run = runs_guess(
		path->index, (struct run_key){path->space, path->address, outcomes, target});
	if (G_LIKELY(run))
		return run;
	path->walk->returns.depth = path->depth;
	run = walk_learn(path->walk, path->address, outcomes, target);
	path->index = path->walk->runs.index;
	return run;
}

/* Returns the run, or its twin that leads to the top of the return stack. */
G_ALWAYS_INLINE static inline struct run *fast_path_pop(struct fast_path *path, struct run *run)
{
	path->address = path->walk->returns.addresses[--path->depth % RETURN_STACK_SIZE];
	if (G_LIKELY(run->next == path->address))
		return run;
	struct run *twin = runs_guess(path->index, run_twin_key(run, path->address));
	if (G_LIKELY(twin))
		return twin;
	twin = walk_lead_to(path->walk, run, path->address);
	path->index = path->walk->runs.index;
	return twin;
}

/*
 * Follows packed outcomes, and then goes to `target` if they say that one follows. Returns those
 * that it cannot take, or 0. `has_returns` is a constant: whether the outcome format has a return
 * stack.
 */
G_ALWAYS_INLINE static inline uint64_t fast_path_follow(struct fast_path *path, uint64_t outcomes,
							uint64_t target, bool has_returns)
{
	uint64_t *returns = path->walk->returns.addresses;
	do {
		struct run *run = fast_path_find(path, outcomes, target);
		if (G_UNLIKELY(!run))
			return outcomes;
		if (G_LIKELY(run->ending == ENDING_DONE)) {
			if (has_returns) {
				path->depth = push_returns(returns, path->depth, run);
				path->depth -= run->drops_return & (path->depth > 0);
			}
			*path->next_step++ = run;
			/* The next look-up need not wait for this one, if the trace tells where. */
			path->address = target ?: run->next;
			return 0;
		}
		if (!has_returns || G_UNLIKELY(run->ending != ENDING_POPS || !path->depth))
			return outcomes;
		path->depth = push_returns(returns, path->depth, run);
		*path->next_step++ = fast_path_pop(path, run);
		outcomes = run->rest;
	} while (outcomes);
	return 0;
}
