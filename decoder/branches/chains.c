#include "decoder/branches/chains.h"

#include "decoder/stacks/threads.h"

struct chains {
	struct thread_stacks stacks;
	struct stack *stack;	  /* of the segment being visited */
	struct trace_position at; /* to which it has been followed */
};

struct chains *chains_new(const struct machine *machine, const struct blocks *blocks)
{
	struct chains *chains = g_new0(struct chains, 1);
	thread_stacks_init(&chains->stacks, machine, blocks);
	return chains;
}

void chains_free(struct chains *chains)
{
	thread_stacks_clear(&chains->stacks);
	g_free(chains);
}

void chains_enter(struct chains *chains, const struct segment *segment)
{
	chains->stack = thread_stack(&chains->stacks, segment->task);
	chains->at = (struct trace_position){.segment = segment};
	thread_stacks_enter(&chains->stacks, segment);
}

void chains_leave(struct chains *chains)
{
	thread_stacks_advance(chains->stack, &chains->at, chains->at.segment->step_count, 0);
	stack_stop(chains->stack, chains->at.segment);
}

void chains_callers(struct chains *chains, size_t step, size_t block, struct addresses *addresses,
		    uint64_t *callers, size_t room, struct raw_sample *sample)
{
	thread_stacks_advance(chains->stack, &chains->at, step, block);
	size_t depth = chains->stack->depth, count = 0;
	for (; count < room && stack_site(chains->stack, depth - 1)->back != NOWHERE; depth--) {
		const struct call_site *site = stack_site(chains->stack, depth - 1);
		uint64_t address = address_at(addresses, site->at);
		if (!address)
			break;
		callers[count++] = address + (site->back - site->at);
	}
	sample->callers = callers;
	sample->caller_count = count;
	sample->lacks_callers = stack_site(chains->stack, depth - 1)->kind != SITE_ROOT;
}
