#include "decoder/stacks/echoes.h"

#include "core/base/pages.h"

enum {
	SLOTS = 1 << ECHO_SLOT_BITS
};

struct echoes *echoes_new(echo_counter *count, void *counter)
{
	struct echoes *echoes = g_new0(struct echoes, 1);
	echoes->slots = pages_allocate(SLOTS * sizeof(struct echo));
	echoes->count = count;
	echoes->counter = counter;
	return echoes;
}

static void drop(struct echoes *echoes, const struct echo *echo)
{
	if (echo->count)
		echoes->count(echoes->counter, echo);
}

void echoes_free(struct echoes *echoes)
{
	for (size_t slot = 0; slot < SLOTS; slot++)
		drop(echoes, &echoes->slots[slot]);
	g_aligned_free(echoes->slots);
	g_free(echoes);
}

static bool fits(const struct echo *echo)
{
	return echo->pop_count + echo->push_count <= ECHO_FRAMES;
}

struct echo echo_begin(const struct run *passage, const struct stack *stack)
{
	struct stack_change change = passage->change;
	struct echo echo = {passage, .context = stack->context, .pop_count = change.pops,
			    .push_count = change.pushes};
	/* With fewer frames, the stack is bound to make a detour. */
	for (size_t i = 0; fits(&echo) && change.pops <= stack->depth && i < change.pops; i++)
		echo.frames[i] = stack->frames[stack->depth - change.pops + i];
	return echo;
}

void echoes_keep(struct echoes *echoes, struct echo *echo, const struct stack *stack)
{
	if (!fits(echo))
		return;
	echo->context_after = stack->context;
	for (size_t i = 0; i < echo->push_count; i++)
		echo->frames[echo->pop_count + i] =
			stack->frames[stack->depth - echo->push_count + i];
	struct echo *slot = &echoes->slots[echo_slot(echo->passage, echo->context)];
	drop(echoes, slot);
	*slot = *echo;
}

void echo_restore(const struct echo *echo, struct stack *stack)
{
	stack->depth = 0;
	stack->context = echo->context;
	for (size_t i = 0; i < echo->pop_count; i++)
		stack_push(stack, echo->frames[i]);
}
