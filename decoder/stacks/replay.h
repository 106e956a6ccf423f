/*
 * Replays each thread's segments with its true stack at hand. That gives the exact totals of the
 * call graph, and counts by calling context: exact ones while they fit the budget, else a sample.
 */
#pragma once

#include "decoder/graph/sink.h"
#include "decoder/options/options.h"
#include "decoder/stacks/pace.h"
#include "decoder/stacks/stack.h"

struct replay;

/* Takes the events of each segment in the replay's place, and tells it what to count. */
struct guide {
	/* The stack is at the segment's start. Nothing counts unless it `is_in_scope`. */
	void (*play)(struct guide *guide, struct replay *replay, struct stack *stack,
		     const struct segment *segment, bool is_in_scope);
	void (*finish)(struct guide *guide); /* and frees it */
};

/*
 * When it finishes, it stores the counts in the profile. `trace_size` is in bytes. It takes the
 * guide, which may be NULL.
 */
struct sink *replay_new(const struct machine *machine, const struct decode_options *options,
			uint64_t trace_size, struct guide *guide, struct profile *profile);

/* For a guide, before it takes the events of what it counts. A whole run counts without stacks. */
void replay_count_run(struct replay *replay, struct effect *effect);
void replay_count_block(struct replay *replay, const struct run_details *run, size_t index,
			struct duration duration);

/* A block that was not counted has just entered a function that will be. */
void replay_count_entry(struct replay *replay, const struct run_details *run, size_t index);
