#include "decoder/stacks/process.h"

enum {
	MAX_PARKED = 1024 /* distinct stacks, each of which is searched at every switch */
};

struct process_stacks *process_new(void)
{
	struct process_stacks process = {.stacks = g_ptr_array_new(),
					 .parked =
						 g_ptr_array_new_with_free_func(saved_stack_free)};
	return g_memdup2(&process, sizeof(process));
}

void process_free(void *pointer)
{
	struct process_stacks *process = pointer;
	g_ptr_array_unref(process->stacks);
	g_ptr_array_unref(process->parked);
	g_free(process);
}

void process_add_thread(struct process_stacks *process, struct stack *stack,
			const struct task *task)
{
	GPtrArray *stacks = process->stacks;
	/* Only at powers of two, so that the time stays linear in the number of threads. */
	for (size_t i = stacks->len & (stacks->len - 1) ? 0 : stacks->len; i--;) {
		kernel_time_t exit_time = ((struct stack *)stacks->pdata[i])->task->exit_time;
		if (exit_time && exit_time < task->since)
			g_ptr_array_remove_index_fast(stacks, i);
	}
	stack->task = task;
	g_ptr_array_add(stacks, stack);
}

static void forget_parked(struct process_stacks *process)
{
	process->knows_parked = false;
	g_ptr_array_set_size(process->parked, 0);
}

void process_lose(struct process_stacks *process)
{
	process->is_whole = false;
	forget_parked(process);
}

/* Takes the stack. */
static void add_parked(struct process_stacks *process, struct saved_stack *saved)
{
	for (size_t i = 0; i < process->parked->len; i++) {
		struct saved_stack *other = process->parked->pdata[i];
		if (other->top == saved->top && other->sites->len == saved->sites->len &&
		    !memcmp(other->sites->pdata, saved->sites->pdata,
			    saved->sites->len * sizeof(void *))) {
			other->count += saved->count;
			saved_stack_free(saved);
			return;
		}
	}
	g_ptr_array_add(process->parked, saved);
	if (process->parked->len > MAX_PARKED)
		forget_parked(process);
}

void process_park(struct process_stacks *process, struct stack *stack)
{
	stack->switches++;
	process->switcher = process->switcher ?: stack;
	process->is_shared |= process->switcher != stack;
	if (process->knows_parked)
		add_parked(process, saved_stack_new(stack));
}

/* A copy of the sites from `first` on, above a gap. */
static struct saved_stack *inner_part(const struct saved_stack *stack, size_t first,
				      struct call_graph *graph)
{
	struct saved_stack part = {g_ptr_array_new(), stack->top, 1};
	g_ptr_array_add(part.sites, &graph->lost);
	for (size_t i = first; i < stack->sites->len; i++)
		g_ptr_array_add(part.sites, stack->sites->pdata[i]);
	return g_memdup2(&part, sizeof(part));
}

/*
 * One of the candidates has resumed, but the trace does not say which. So the best match is
 * removed, and the others keep only the frames that all have in common.
 */
static void take_one(struct process_stacks *process, GArray *candidates, struct call_graph *graph)
{
	struct candidate taken = g_array_index(candidates, struct candidate, 0);
	ARRAY_FOREACH(struct candidate, candidate, candidates)
		taken = candidate->matches > taken.matches ? *candidate : taken;
	/* A fiber that was started by a call lies above its starter until it first yields. */
	struct saved_stack *above = taken.depth + 1 < taken.stack->sites->len
					    ? inner_part(taken.stack, taken.depth + 1, graph)
					    : NULL;
	const struct saved_stack *previous = NULL;
	bool is_ambiguous = false;
	ARRAY_FOREACH(struct candidate, candidate, candidates)
		is_ambiguous |= candidate->stack != taken.stack;
	ARRAY_FOREACH(struct candidate, candidate, candidates) {
		if (is_ambiguous && candidate->unknown && candidate->stack != previous) {
			g_ptr_array_remove_range(candidate->stack->sites, 0,
						 candidate->unknown - 1);
			candidate->stack->sites->pdata[0] = &graph->lost;
		}
		previous = candidate->stack;
	}
	if (!--taken.stack->count)
		g_ptr_array_remove(process->parked, taken.stack);
	if (above)
		add_parked(process, above);
}

/*
 * Threads are not replayed in their exact order, so another may have yet to park the stack that is
 * resumed here. Then it still runs that one, or has it parked as it was earlier. So the callers of
 * the outermost function that is proven count only where all of its other frames have them too,
 * and where no other kind of thread or fiber could have called it meanwhile.
 */
static void add_rivals(struct process_stacks *process, const struct stack *stack,
		       const struct procedure *procedure, GArray *candidates, GPtrArray *running)
{
	g_autoptr(GHashTable) fitting = g_hash_table_new(NULL, NULL);
	ARRAY_FOREACH(struct candidate, candidate, candidates)
		g_hash_table_add(fitting, candidate->stack);
	for (size_t i = 0; i < process->parked->len; i++)
		if (!g_hash_table_contains(fitting, process->parked->pdata[i]))
			candidates_add_frames(candidates, process->parked->pdata[i], procedure);
	for (size_t i = 0; i < process->stacks->len; i++) {
		if (process->stacks->pdata[i] == stack)
			continue;
		g_ptr_array_add(running, saved_stack_new(process->stacks->pdata[i]));
		candidates_add_frames(candidates, running->pdata[running->len - 1], procedure);
	}
}

void process_resume(struct process_stacks *process, const struct stack *stack, location_t target,
		    GPtrArray *chain)
{
	if (!process->knows_parked)
		return;
	struct call_graph *graph = stack->effects->graph;
	struct procedure *outermost = chain_outermost(graph, chain, target);
	g_autoptr(GArray) candidates = ARRAY_OF(struct candidate);
	g_autoptr(GPtrArray) running = g_ptr_array_new_with_free_func(saved_stack_free);
	g_autoptr(GPtrArray) unused = g_ptr_array_new();
	candidates_add(candidates, process->parked, graph, target, chain);
	if (process->is_shared && call_graph_has_one_root(graph, outermost)) {
		g_autoptr(GArray) all = g_array_copy(candidates);
		add_rivals(process, stack, outermost, all, running);
		candidates_extend(all, chain);
	}
	candidates_extend(candidates, process->is_shared ? unused : chain);
	if (candidates->len)
		take_one(process, candidates, graph);
}
