#include "decoder/branches/chains.h"

#include "decoder/stacks/stack.h"

struct chains {
	struct functions functions;
	struct stack *by_task;

	/* The segment being visited. */
	const struct segment *segment;
	const struct run *const *steps;
	struct stack *stack;
	size_t followed; /* the stack is that at the start of this step */
};

struct chains *chains_new(const struct machine *machine)
{
	struct chains *chains = g_new0(struct chains, 1);
	functions_init(&chains->functions, machine);
	chains->by_task = g_new0(struct stack, machine->tasks->len);
	for (size_t i = 0; i < machine->tasks->len; i++)
		chains->by_task[i].functions = &chains->functions;
	return chains;
}

void chains_free(struct chains *chains)
{
	for (size_t i = 0; i < chains->functions.machine->tasks->len; i++)
		stack_clear(&chains->by_task[i]);
	g_free(chains->by_task);
	functions_clear(&chains->functions);
	g_free(chains);
}

void chains_enter(struct chains *chains, const struct segment *segment,
		  const struct run *const *steps, enum join join)
{
	chains->segment = segment;
	chains->steps = steps;
	chains->stack = &chains->by_task[segment->task->index];
	chains->followed = 0;
	if (!stack_join(chains->stack, join, steps[0]->start))
		stack_restart(chains->stack);
}

static void follow_to(struct chains *chains, size_t step)
{
	struct stack *stack = chains->stack;
	const struct run *const *steps = chains->steps;
	for (size_t i = chains->followed; i < step; i++) {
		stack_follow_calls(stack, steps[i]);
		if (G_UNLIKELY(!stack_follow_exit(stack, steps[i], steps[i + 1]->start)))
			stack_restart(stack);
	}
	chains->followed = step;
}

void chains_leave(struct chains *chains)
{
	size_t last = chains->segment->step_count - 1;
	follow_to(chains, last);
	stack_follow_calls(chains->stack, chains->steps[last]);
	stack_stop(chains->stack, chains->segment, chains->steps);
}

/* The calls that the run has made before a block, and that have not returned by then. */
static size_t add_open_calls(const struct run *run, size_t block, struct addresses *addresses,
			     uint64_t *callers, size_t room)
{
	size_t count = 0, returns = 0;
	while (block-- && count < room) {
		const struct block *earlier = run->blocks[block];
		if (earlier->awaits_target)
			returns++;
		else if (block_calls(earlier) && returns)
			returns--;
		else if (block_calls(earlier))
			callers[count++] = address_at(addresses, earlier->last) +
					   (earlier->next - earlier->last);
	}
	return count;
}

size_t chains_callers(struct chains *chains, size_t step, size_t block, struct addresses *addresses,
		      uint64_t *callers, size_t room)
{
	follow_to(chains, step);
	size_t count = add_open_calls(chains->steps[step], block, addresses, callers, room);
	for (size_t depth = chains->stack->depth; depth-- && count < room;) {
		const struct stack_frame *frame = &chains->stack->frames[depth];
		uint64_t site =
			frame->back == NOWHERE ? 0 : address_at(addresses, frame_site(frame));
		if (site)
			callers[count++] = site + frame->call_size;
	}
	return count;
}
