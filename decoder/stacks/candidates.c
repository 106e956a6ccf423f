#include "decoder/stacks/candidates.h"

enum {
	MAX_COMPARISONS = 1 << 22 /* beyond these, whatever is not yet refuted fits */
};

struct saved_stack *saved_stack_new(const struct stack *stack)
{
	struct saved_stack saved = {g_ptr_array_sized_new(stack->depth),
				    stack_top(stack)->call->callee, 1};
	for (size_t i = 0; i < stack->depth; i++)
		g_ptr_array_add(saved.sites, stack_site(stack, i));
	return g_memdup2(&saved, sizeof(saved));
}

void saved_stack_free(void *pointer)
{
	struct saved_stack *saved = pointer;
	g_ptr_array_unref(saved->sites);
	g_free(saved);
}

static const struct call_site *site_at(const GPtrArray *sites, size_t index)
{
	return g_ptr_array_index(sites, index);
}

static void add_frame(GArray *candidates, struct saved_stack *stack, size_t depth)
{
	g_array_append_vals(candidates, &(struct candidate){stack, depth, depth, 0}, 1);
}

void candidates_add_frames(GArray *candidates, struct saved_stack *stack,
			   const struct procedure *procedure)
{
	const GPtrArray *sites = stack->sites;
	for (size_t depth = 1; procedure->start != NOWHERE && depth <= sites->len; depth++)
		if ((depth < sites->len ? site_at(sites, depth)->caller : stack->top) == procedure)
			add_frame(candidates, stack, depth);
}

static void add_open_calls(GArray *candidates, struct saved_stack *stack, location_t back)
{
	for (size_t depth = 1; depth < stack->sites->len; depth++)
		if (site_at(stack->sites, depth)->back == back)
			add_frame(candidates, stack, depth);
}

static bool fits(struct candidate *candidate, const GPtrArray *chain, size_t *comparisons)
{
	for (size_t i = 0; i < chain->len; i++) {
		const struct call_site *site =
			site_at(candidate->stack->sites, --candidate->unknown);
		if (site->kind > SITE_ROOT || ++*comparisons > MAX_COMPARISONS) {
			candidate->unknown = 0;
			return true;
		}
		if (site->back != site_at(chain, i)->back)
			return false;
		candidate->matches++;
	}
	return true;
}

void candidates_add(GArray *candidates, const GPtrArray *stacks, struct call_graph *graph,
		    location_t target, const GPtrArray *chain)
{
	g_autoptr(GArray) all = ARRAY_OF(struct candidate);
	for (size_t i = 0; i < stacks->len; i++)
		add_open_calls(all, stacks->pdata[i], target);
	bool is_anywhere = !all->len && !call_graph_is_entry(graph, target);
	for (size_t i = 0; is_anywhere && i < stacks->len; i++)
		candidates_add_frames(all, stacks->pdata[i], call_graph_procedure(graph, target));
	size_t comparisons = 0;
	ARRAY_FOREACH(struct candidate, candidate, all)
		if (fits(candidate, chain, &comparisons))
			g_array_append_val(candidates, *candidate);
}

/* NULL unless all have the same. */
static const struct call_site *next_site(const GArray *candidates)
{
	const struct call_site *common = NULL;
	ARRAY_FOREACH(const struct candidate, candidate, candidates) {
		if (!candidate->unknown)
			return NULL;
		const struct call_site *site =
			site_at(candidate->stack->sites, candidate->unknown - 1);
		/* Gaps that look alike need not hold the same frames. */
		if (common && (site->back != common->back || site->kind == SITE_LOST ||
			       (site->back == NOWHERE && site != common)))
			return NULL;
		common = site;
	}
	return common;
}

void candidates_extend(GArray *candidates, GPtrArray *chain)
{
	for (const struct call_site *site; (site = next_site(candidates));) {
		g_ptr_array_add(chain, (void *)site);
		ARRAY_FOREACH(struct candidate, candidate, candidates)
			candidate->unknown--;
	}
}
