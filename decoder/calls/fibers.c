#include "decoder/calls/fibers.h"

#include "decoder/stacks/process.h"

enum {
	MAX_FIBERS = 1024 /* distinct stacks, each of which is searched at every switch */
};

struct fiber {
	GPtrArray *sites;	/* of its frames, the outermost first */
	size_t count;		/* of those that wait with these sites */
	struct open_calls open; /* empty once it is in doubt which of them had these */
};

GArray *fibers_new(void)
{
	return ARRAY_OF(struct fiber);
}

static void fiber_clear(struct fiber *fiber, struct call_counter *counter, unsigned cuts)
{
	open_calls_end(&fiber->open, counter, 0, cuts);
	g_free(fiber->open.calls);
	g_ptr_array_unref(fiber->sites);
}

static void forget_all(GArray *fibers, struct call_counter *counter, unsigned cuts)
{
	ARRAY_FOREACH(struct fiber, fiber, fibers)
		fiber_clear(fiber, counter, cuts);
	g_array_set_size(fibers, 0);
}

void fibers_finish(GArray *fibers, struct call_counter *counter, unsigned cuts)
{
	forget_all(fibers, counter, cuts);
	g_array_unref(fibers);
}

static GPtrArray *list_sites(const struct open_calls *open)
{
	GPtrArray *sites = g_ptr_array_new();
	for (size_t i = 0; i < open->count; i++)
		if (open->calls[i].frame == sites->len)
			g_ptr_array_add(sites, (void *)open->calls[i].site);
	return sites;
}

static void park(GArray *fibers, struct fiber new, struct call_counter *counter)
{
	ARRAY_FOREACH(struct fiber, fiber, fibers) {
		if (fiber->sites->len != new.sites->len ||
		    memcmp(fiber->sites->pdata, new.sites->pdata,
			   new.sites->len * sizeof(void *)) != 0)
			continue;
		open_calls_end(&fiber->open, counter, 0, CUT_SWITCH);
		fiber->count++;
		fiber_clear(&new, counter, CUT_SWITCH);
		return;
	}
	if (fibers->len < MAX_FIBERS)
		g_array_append_val(fibers, new);
	else
		fiber_clear(&new, counter, CUT_SWITCH);
}

/*
 * The index of the fiber's frame that was called from the stack's top frame, or 0. With `back`, it
 * has to return there. Under a gap, the fiber's outer frames can be any.
 */
static size_t fit(const struct fiber *fiber, const struct stack *stack, location_t back)
{
	const struct call_site *const *sites = (const struct call_site *const *)fiber->sites->pdata;
	bool has_gap = stack_site(stack, 0)->kind != SITE_ROOT;
	for (size_t frame = stack->depth; frame < fiber->sites->len; frame++) {
		size_t agreeing = 1;
		if (back ? sites[frame]->back != back
			 : sites[frame]->caller != stack_top(stack)->call->callee)
			continue;
		while (agreeing < stack->depth &&
		       sites[frame - agreeing] == stack_site(stack, stack->depth - agreeing))
			agreeing++;
		if (agreeing == stack->depth && (has_gap || frame == stack->depth))
			return frame;
	}
	return 0;
}

/* Returns a new array of indexes. */
static GArray *find_fitting(const GArray *fibers, const struct stack *stack, location_t back)
{
	GArray *fitting = ARRAY_OF(size_t);
	for (size_t i = 0; i < fibers->len; i++)
		if (fit(&g_array_index(fibers, struct fiber, i), stack, back))
			g_array_append_val(fitting, i);
	return fitting;
}

static void take_calls(struct fiber *fiber, struct open_calls *open, struct call_counter *counter,
		       struct stack *stack)
{
	/* The frame that made the switch returns. Any above it were another fiber's, or unwound. */
	open_calls_end(&fiber->open, counter, stack->depth + 1, CUT_SWITCH);
	open_calls_end(&fiber->open, counter, stack->depth, 0);
	fiber->open.last = open->last;
	*open = fiber->open;
	fiber->open = (struct open_calls){0};
	for (size_t i = 0; i < stack->depth; i++)
		stack->frames[i].is_followed = true;
}

/* A yield resumes after its call, and a longjmp anywhere in a function that has made one. */
static void resume(GArray *fibers, struct open_calls *open, struct call_counter *counter,
		   struct stack *stack, location_t target)
{
	g_autoptr(GArray) yielded = find_fitting(fibers, stack, target);
	g_autoptr(GArray) fitting =
		yielded->len ? g_array_ref(yielded) : find_fitting(fibers, stack, NOWHERE);
	ARRAY_FOREACH(const size_t, index, fitting) {
		struct fiber *fiber = &g_array_index(fibers, struct fiber, *index);
		if (fitting->len == 1 && fiber->open.count &&
		    stack_site(stack, 0)->kind == SITE_ROOT)
			take_calls(fiber, open, counter, stack);
		open_calls_end(&fiber->open, counter, 0, CUT_SWITCH);
		if (fitting->len == 1 && !--fiber->count) {
			fiber_clear(fiber, counter, 0);
			g_array_remove_index_fast(fibers, *index);
		}
	}
}

void fibers_switch(GArray *fibers, struct open_calls *open, struct call_counter *counter,
		   struct stack *stack, location_t target)
{
	open_calls_pause(open, counter);
	struct fiber left = {list_sites(open), 1, *open};
	*open = (struct open_calls){.last = open->last, .thread = open->thread};
	/* Else a fiber that was never seen could resume, or one whose yield is yet to be replayed.
	 */
	bool knows_all = stack->process->knows_parked && !stack->process->is_shared;
	if (knows_all && !call_graph_is_entry(stack->effects->graph, target))
		resume(fibers, open, counter, stack, target);
	park(fibers, left, counter);
	if (!knows_all)
		forget_all(fibers, counter, CUT_SWITCH);
}
