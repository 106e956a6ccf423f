/*
 * One thread's call stack, followed step by step. A frame is a call site, so a tail call or a PLT
 * stub changes nothing. For each segment: stack_join, then for each step stack_follow_calls and,
 * for all but the last, stack_follow_exit; then stack_stop.
 */
#pragma once

#include "decoder/flow/sink.h"
#include "decoder/stacks/contexts.h"
#include "decoder/stacks/functions.h"

enum frame_kind {
	FRAME_CALL,
	FRAME_INTERRUPT, /* a handler runs above it */
	FRAME_UNTRACED,	 /* code outside the trace has called back into it */
};

struct stack_frame {
	location_t back;   /* NOWHERE in an untraced frame */
	uint32_t context;  /* to go back to */
	uint8_t call_size; /* 0 but in a FRAME_CALL */
	uint8_t kind;
};

static inline location_t frame_site(const struct stack_frame *frame)
{
	return frame->back - frame->call_size;
}

struct stack {
	struct stack_frame *frames; /* the outermost first */
	size_t depth, capacity;
	bool lacks_root; /* there are unknown frames below these */

	struct functions *functions;
	struct contexts *contexts; /* or NULL, and then all contexts are 0 */
	uint32_t root, context;
	size_t detours; /* returns that missed the top frame, and jumps across functions */

	/* How the last segment ended. */
	enum stop stop;
	location_t stop_location;
	const struct run *last_run;
	unsigned doubt; /* above 0 while the trace seems to come in windows, as when strobed */
};

/* A stack starts zeroed but for `functions`, and perhaps `contexts` and `root`. */
void stack_clear(struct stack *stack);

/* Drops all frames, where the functions below return false since they have lost track. */
void stack_restart(struct stack *stack);

/* `start` is where the segment's first step starts. */
bool stack_join(struct stack *stack, enum join join, location_t start);
void stack_stop(struct stack *stack, const struct segment *segment, const struct run *const *steps);

/* Adds a frame, and enters its context. */
void stack_enter(struct stack *stack, struct stack_frame frame);

/* The slow halves of the inline functions below. */
void stack_grow(struct stack *stack);
bool stack_return_elsewhere(struct stack *stack, const struct run *run, location_t target);
bool stack_jump_elsewhere(struct stack *stack, enum jump jump, location_t target);

static inline void stack_push(struct stack *stack, struct stack_frame frame)
{
	if (G_UNLIKELY(stack->depth == stack->capacity))
		stack_grow(stack);
	stack->frames[stack->depth++] = frame;
}

static inline void stack_pop_to(struct stack *stack, size_t depth)
{
	stack->depth = depth;
	stack->context = stack->frames[depth].context;
}

static inline bool stack_return_to_top(struct stack *stack, location_t target)
{
	if (G_UNLIKELY(!stack->depth || stack->frames[stack->depth - 1].back != target))
		return false;
	stack_pop_to(stack, stack->depth - 1);
	return true;
}

static inline void stack_follow_calls(struct stack *stack, const struct run *run)
{
	for (size_t i = 0; i < run->call_count; i++) {
		const struct call *call = &run->calls[i];
		stack_push(stack, (struct stack_frame){call->back, stack->context,
						       call->back - call->site, FRAME_CALL});
		if (stack->contexts)
			stack->context =
				contexts_child(stack->contexts, stack->context, call->site);
	}
}

static inline bool stack_follow_jump(struct stack *stack, enum jump jump, location_t target)
{
	return G_LIKELY(jump < JUMP_ACROSS) || stack_jump_elsewhere(stack, jump, target);
}

/* `target` is where the next step starts. */
static inline bool stack_follow_exit(struct stack *stack, const struct run *run, location_t target)
{
	if (run->exit >= FLOW_RETURN)
		return G_LIKELY(target != NOWHERE && stack_return_to_top(stack, target)) ||
		       stack_return_elsewhere(stack, run, target);
	return run->exit != FLOW_INDIRECT_JUMP ||
	       stack_follow_jump(stack, functions_jump(stack->functions, run, target), target);
}
