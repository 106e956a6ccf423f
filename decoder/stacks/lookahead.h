/* The callers that the rest of a trace proves: each return to below the frames made since. */
#pragma once

#include "decoder/stacks/stack.h"

/* The next event of a thread. */
struct trace_position {
	const struct segment *segment;
	size_t step;
	const struct effect *effect; /* of that step, or NULL at its start */
	const struct stack_event *event;
};

/*
 * Returns a new array of the sites of the frames beneath the one that runs at `location`, innermost
 * first. It ends where an unknown number of frames goes at once, or with the look-ahead.
 */
GPtrArray *look_ahead(const struct stack *stack, location_t location, struct trace_position from);
