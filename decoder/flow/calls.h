/* The calls that each context makes, and its jumps to the start of a function. */
#pragma once

#include "decoder/flow/stack.h"

struct calls {
	struct counter indirect; /* by target, and by the block's number and the context */
};

void calls_init(struct calls *calls);

/* Adds the direct ones, stores all in the profile of `contexts`, and frees the rest. */
void calls_finish(struct calls *calls, struct contexts *contexts, struct functions *functions);

/* Notes the exit of a run whose calls the stack has just followed. */
static inline void calls_note(struct calls *calls, const struct stack *stack, const struct run *run,
			      location_t target)
{
	if (run->exit != FLOW_INDIRECT_JUMP && run->exit != FLOW_INDIRECT_CALL)
		return;
	bool has_frame = run->exit == FLOW_INDIRECT_CALL && run->call_count;
	uint32_t context = has_frame ? stack->frames[stack->depth - 1].context : stack->context;
	counter_add(&calls->indirect, target, (uint64_t)run->exit_number << 32 | context);
}
