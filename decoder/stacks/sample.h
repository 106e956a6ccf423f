/*
 * A fair sample of true stacks, for when there are too many to count. The instructions are divided
 * into intervals, and one of each, chosen at random, stands for its interval. Each block's first
 * execution is kept too, so that every function has a stack.
 */
#pragma once

#include "decoder/stacks/context_counts.h"
#include "decoder/stacks/stack.h"

struct stack_sample {
	struct rows rows;
	uint64_t due;		     /* the clock of the next instruction to take */
	uint64_t period, period_end; /* of its interval */
	uint64_t size, shortest;     /* see stack_sample_init */
	uint64_t random;
	GArray *seen; /* of bool, by block */
};

/* An interval is the instructions so far divided by `size`, and no shorter than `shortest`. */
void stack_sample_init(struct stack_sample *sample, uint64_t size, uint64_t shortest);
void stack_sample_clear(struct stack_sample *sample);

static inline bool stack_sample_knows(const struct stack_sample *sample, edge_t edge)
{
	return edge / 2 < sample->seen->len && g_array_index(sample->seen, bool, edge / 2);
}

bool stack_sample_has_seen(const struct stack_sample *sample, const struct run_details *run);

/* Whether it wants to visit a block that ends at this clock. */
static inline bool stack_sample_wants(const struct stack_sample *sample, edge_t edge, uint64_t end)
{
	return sample->due < end || !stack_sample_knows(sample, edge);
}

void stack_sample_visit(struct stack_sample *sample, struct stack *stack, uint32_t root,
			edge_t edge, uint64_t clock, struct duration duration);
