/*
 * What passages did to call stacks. One that comes again, in the same context and above the same
 * frames, does the same, so its runs need not be followed.
 */
#pragma once

#include "decoder/stacks/stack.h"

enum {
	ECHO_FRAMES = 10,
	ECHO_SLOT_BITS = 15
};

/* In three cache lines, of which most need only the first. */
struct echo {
	const struct run *passage;
	uint64_t count;
	uint32_t context, context_after;
	uint32_t pop_count, push_count;
	struct stack_frame frames[ECHO_FRAMES]; /* those that it pops, and then pushes */
};

/* Gets each echo that was taken, when it is dropped. */
typedef void echo_counter(void *self, const struct echo *echo);

struct echoes {
	struct echo *slots;
	echo_counter *count;
	void *counter;
};

struct echoes *echoes_new(echo_counter *count, void *counter);
void echoes_free(struct echoes *echoes);

/* Before a passage is followed, and after it, if the stack made no detour. */
struct echo echo_begin(const struct run *passage, const struct stack *stack);
void echoes_keep(struct echoes *echoes, struct echo *echo, const struct stack *stack);

/* Leaves in the stack just what the passage met. */
void echo_restore(const struct echo *echo, struct stack *stack);

static inline size_t echo_slot(const struct run *passage, uint32_t context)
{
	return hash_pair((uintptr_t)passage, context) >> (64 - ECHO_SLOT_BITS);
}

/* False, with no frame changed, if the passage has to be followed. */
static inline bool echoes_take(struct echoes *echoes, const struct run *passage,
			       struct stack *stack, uint64_t weight)
{
	size_t slot = echo_slot(passage, stack->context);
	struct echo *echo = &echoes->slots[slot];
	if (G_UNLIKELY(echo->passage != passage || echo->context != stack->context ||
		       echo->pop_count > stack->depth))
		return false;
	if (G_UNLIKELY(stack->capacity - stack->depth < ECHO_FRAMES))
		stack_grow(stack);
	struct stack_frame *frames = stack->frames + stack->depth - echo->pop_count;
	for (size_t i = 0; i < echo->pop_count; i++)
		if (G_UNLIKELY(frames[i].back != echo->frames[i].back ||
			       frames[i].context != echo->frames[i].context))
			return false;
	for (size_t i = 0; i < echo->push_count; i++)
		frames[i] = echo->frames[echo->pop_count + i];
	stack->depth = frames - stack->frames + echo->push_count;
	stack->context = echo->context_after;
	echo->count += weight;
	return true;
}
