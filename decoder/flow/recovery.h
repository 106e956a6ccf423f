/* The callers that a stack lacks after a gap, told by the returns that follow. */
#pragma once

#include "decoder/flow/stack.h"

/* A segment, as a sink gets it. */
struct stint {
	struct segment segment;
	const struct run *const *steps;
	enum join join;
};

/*
 * Restarts the stack, which has lost track before step `step` of the first stint, with a frame for
 * each return that the stints make to below it. They are one thread's, in order.
 */
void stack_recover(struct stack *stack, const struct stint *stints, size_t count, size_t step);
