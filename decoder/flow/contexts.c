#include "decoder/flow/contexts.h"

enum {
	MAX_VISITS = 400000,
	USUAL_BLOCKS_PER_VISIT = 3, /* that no other run in the context has */
	MAX_CONTEXTS = 4 << 20,	    /* beyond it, a new call stays in its caller's context */
};

void contexts_init(struct contexts *contexts, struct profile *profile)
{
	contexts->profile = profile;
	table_init(&contexts->children);
	table_init(&contexts->visits);
	table_init(&contexts->totals);
}

/*
 * A call site that is already on the stack leads back to the context it led to then. Otherwise a
 * function that calls itself twice would have a context for every call it ever made.
 */
static bool find_recursion(const struct profile *profile, location_t site, uint32_t *index)
{
	for (;;) {
		const struct context *context = profile_context(profile, *index);
		if (context->kind == CONTEXT_THREAD)
			return false;
		if (context->site == site)
			return true;
		*index = context->parent;
	}
}

static uint32_t choose_child(struct profile *profile, uint32_t parent, location_t site)
{
	if (site == NOWHERE && profile_context(profile, parent)->kind == CONTEXT_GAP)
		return parent;
	if (site == NOWHERE)
		return profile_add_context(profile, parent, CONTEXT_GAP, NOWHERE);
	uint32_t outer = parent;
	bool recursive = find_recursion(profile, site, &outer);
	if (!recursive && profile->contexts->len < MAX_CONTEXTS)
		return profile_add_context(profile, parent, CONTEXT_CALL, site);
	profile->recursion_folded = true;
	return recursive ? outer : parent;
}

uint32_t contexts_add_child(struct contexts *contexts, uint32_t parent, location_t site)
{
	uint32_t child = choose_child(contexts->profile, parent, site);
	table_add(&contexts->children, site, (uint64_t)parent + 1)->extra = child;
	return child;
}

static uint64_t take_share(struct cycle_budget *budget, const struct block *block)
{
	uint64_t share =
		(unsigned __int128)budget->cycles * block->instructions / budget->instructions;
	budget->cycles -= share;
	budget->instructions -= block->instructions;
	return share;
}

/* Adds `count` to each block of the run, and its share of any budget. */
static void traverse(struct contexts *contexts, const struct run *run, uint32_t context,
		     uint64_t count, struct cycle_budget *budget)
{
	uint32_t callers[MAX_RUN_BLOCKS];
	size_t depth = 0;
	for (size_t i = 0; i < run->block_count; i++) {
		const struct block *block = run->blocks[i];
		struct slot *total = table_get(&contexts->totals, (uintptr_t)block, context);
		total->count += count;
		if (budget)
			total->extra += take_share(budget, block);
		if (i + 1 == run->block_count)
			break;
		if (block_calls(block)) {
			callers[depth++] = context;
			context = contexts_child(contexts, context, block->last);
		} else if (block->awaits_target && depth) {
			context = callers[--depth];
		}
	}
}

void contexts_spend(struct contexts *contexts, const struct run *run, uint32_t context,
		    struct cycle_budget *budget)
{
	traverse(contexts, run, context, 0, budget);
}

static void expand_visits(struct contexts *contexts)
{
	struct table *visits = &contexts->visits;
	if (!visits->used)
		return;
	table_reserve(&contexts->totals, visits->used * USUAL_BLOCKS_PER_VISIT);
	TABLE_FOREACH(visit, visits)
		traverse(contexts, (const void *)visit->a, visit->b, visit->count, NULL);
	table_empty(visits);
}

/* In a loop of their own, the look-ups do not depend on each other, and their misses overlap. */
void contexts_visit(struct contexts *contexts, const struct run *const *steps,
		    const uint32_t *starts_in, size_t count)
{
	struct table *visits = &contexts->visits;
	for (size_t i = 0; i < count; i++)
		table_get_hot(visits, (uintptr_t)steps[i], starts_in[i])->count++;
	if (visits->used > MAX_VISITS)
		expand_visits(contexts);
}

const struct table *contexts_totals(struct contexts *contexts)
{
	expand_visits(contexts);
	return &contexts->totals;
}

void contexts_finish(struct contexts *contexts)
{
	struct profile *profile = contexts->profile;
	expand_visits(contexts);
	table_clear(&contexts->visits);
	table_clear(&contexts->children);
	size_t next = profile->context_ranges->len;
	g_array_set_size(profile->context_ranges, next + contexts->totals.used);
	TABLE_FOREACH(total, &contexts->totals) {
		const struct block *block = (const void *)total->a;
		struct range_count range = {block->first,
					    block->last,
					    total->count,
					    block->isa,
					    total->b,
					    .taken = block->taken ? total->count : 0,
					    .cycles = total->extra};
		g_array_index(profile->context_ranges, struct range_count, next++) = range;
		profile->stats.instructions += total->count * block->instructions;
	}
	table_clear(&contexts->totals);
}
