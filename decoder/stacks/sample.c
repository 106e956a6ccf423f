#include "decoder/stacks/sample.h"

enum {
	/* Deep stacks fill the tree, so the period doubles each time it gains this many. */
	CONTEXTS_PER_SIZE = 5,
	MAX_DOUBLINGS = 24,
};

/* SplitMix64, whose numbers, unlike a library's, are the same with every release. */
static uint64_t random_below(struct stack_sample *sample, uint64_t bound)
{
	uint64_t bits = sample->random += 0x9e3779b97f4a7c15;
	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return (unsigned __int128)(bits ^ bits >> 31) * bound >> 64;
}

static void choose_next(struct stack_sample *sample)
{
	size_t doublings = sample->rows.contexts.nodes->len / (CONTEXTS_PER_SIZE * sample->size);
	sample->period = MAX(sample->period_end / sample->size, sample->shortest)
			 << MIN(doublings, MAX_DOUBLINGS);
	sample->due = sample->period_end + random_below(sample, sample->period);
	sample->period_end += sample->period;
}

void stack_sample_init(struct stack_sample *sample, uint64_t size, uint64_t shortest)
{
	*sample = (struct stack_sample){.size = size, .shortest = shortest, .seen = ARRAY_OF(bool)};
	rows_init(&sample->rows, SIZE_MAX);
	choose_next(sample);
}

void stack_sample_clear(struct stack_sample *sample)
{
	rows_clear(&sample->rows);
	g_array_unref(sample->seen);
}

bool stack_sample_has_seen(const struct stack_sample *sample, const struct run_details *run)
{
	for (size_t i = 0; i < run->edge_count; i++)
		if (!stack_sample_knows(sample, run->edges[i]))
			return false;
	return true;
}

/* Frames keep their contexts, so only those since the last sample are looked up. */
static uint32_t context_of(struct stack_sample *sample, struct stack *stack)
{
	size_t depth = stack->depth;
	while (depth && !stack->frames[depth - 1].sampled_context)
		depth--;
	uint32_t context = depth ? stack->frames[depth - 1].sampled_context : 0;
	for (; depth < stack->depth; depth++) {
		const struct call_site *site = stack_site(stack, depth);
		if (site->kind != SITE_ROOT)
			context = contexts_child(&sample->rows.contexts, context, site->at);
		stack->frames[depth].sampled_context = context;
	}
	return context;
}

void stack_sample_visit(struct stack_sample *sample, struct stack *stack, uint32_t root,
			edge_t edge, uint64_t clock, struct duration duration)
{
	uint64_t size = block_of(stack->effects->blocks, edge)->instructions, weight = 0;
	for (; sample->due < clock + size; choose_next(sample))
		weight += sample->period;
	/* Rounding at random keeps the count fair. */
	uint64_t count = weight ? (weight + random_below(sample, size)) / size : 0;
	if (!stack_sample_knows(sample, edge)) {
		if (edge / 2 >= sample->seen->len)
			g_array_set_size(sample->seen, edge / 2 + 1024);
		g_array_index(sample->seen, bool, edge / 2) = true;
		count = 1;
	}
	if (count)
		rows_add(&sample->rows, owner_of(root, context_of(sample, stack)), edge, count,
			 (struct duration){count * duration.cycles, count * duration.time});
}
