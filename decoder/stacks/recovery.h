/* The callers that a stack lacks after a gap, told by the returns that follow. */
#pragma once

#include "decoder/stacks/stack.h"

/* A segment, as a sink gets it. */
struct stint {
	struct segment segment;
	const struct run *const *steps;
	enum join join;
};

/*
 * Restarts the stack with a frame for each return that the stints make to below it. They are one
 * thread's, in order. It has lost track before step `step` of the first, or if that is a passage,
 * before its run `run`.
 */
void stack_recover(struct stack *stack, const struct stint *stints, size_t count, size_t step,
		   size_t run);
