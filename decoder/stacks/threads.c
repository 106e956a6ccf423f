#include "decoder/stacks/threads.h"

#include "decoder/stacks/process.h"

enum {
	MAX_ONLY_CALLERS = 1024 /* more are a circle, which only a loss can make */
};

void thread_stacks_init(struct thread_stacks *stacks, const struct machine *machine,
			const struct blocks *blocks)
{
	call_graph_init(&stacks->graph, machine);
	effects_init(&stacks->effects, &stacks->graph, blocks);
	stacks->by_task = g_ptr_array_new_with_free_func(g_free);
	stacks->processes = g_hash_table_new_full(NULL, NULL, NULL, process_free);
}

void thread_stacks_clear(struct thread_stacks *stacks)
{
	for (size_t i = 0; i < stacks->by_task->len; i++)
		stack_clear(g_ptr_array_index(stacks->by_task, i));
	g_ptr_array_unref(stacks->by_task);
	g_hash_table_unref(stacks->processes);
	effects_clear(&stacks->effects);
	call_graph_clear(&stacks->graph);
}

static struct call_site *link_at(const GPtrArray *chain, size_t index)
{
	return g_ptr_array_index(chain, index);
}

/* Pushes the first `count` sites of a chain, of which the innermost has called `location`. */
static void push_chain(struct stack *stack, const GPtrArray *chain, size_t count,
		       location_t location)
{
	const struct procedure *running = call_graph_procedure(stack->effects->graph, location);
	while (count--)
		stack_push(stack, link_at(chain, count),
			   (count ? link_at(chain, count - 1)->caller : running)->start);
}

static bool starts_thread(const GPtrArray *chain)
{
	return chain->len && link_at(chain, chain->len - 1)->starts_threads;
}

/* Where nothing was lost, a function that only one site has ever called was called from there. */
static void add_only_callers(const struct stack *stack, GPtrArray *chain, location_t location)
{
	size_t proven = chain->len;
	const struct procedure *outermost = chain_outermost(stack->effects->graph, chain, location);
	for (struct call_site *site; stack->process->is_whole && !starts_thread(chain) &&
				     (site = call_graph_only_caller(outermost));
	     outermost = site->caller) {
		g_ptr_array_add(chain, site);
		if (chain->len > proven + MAX_ONLY_CALLERS) {
			g_ptr_array_set_size(chain, proven);
			return;
		}
	}
}

/* Makes the chain all of the stack, above a gap unless it reaches a root. */
static void replace_stack(struct stack *stack, GPtrArray *chain, location_t location)
{
	if (chain->len && link_at(chain, chain->len - 1)->kind == SITE_LOST)
		g_ptr_array_set_size(chain, chain->len - 1);
	add_only_callers(stack, chain, location);
	if (starts_thread(chain))
		g_ptr_array_add(chain, &stack->effects->graph->root);
	if (!chain->len || link_at(chain, chain->len - 1)->kind != SITE_ROOT)
		g_ptr_array_add(chain, &stack->effects->graph->lost);
	stack_pop_to(stack, 0);
	push_chain(stack, chain, chain->len, location);
}

/*
 * Keeps the `depth` outer frames, and puts the chain above them, with a gap between. A site of the
 * chain may be one of those frames, and certainly is if no frame like it has gone into a gap.
 */
static void rest_on_gap(struct stack *stack, size_t depth, GPtrArray *chain, location_t location)
{
	for (size_t i = 0; i < chain->len && depth > 1; i++) {
		struct call_site *site = stack_site(stack, depth - 1);
		if (site->back != link_at(chain, i)->back)
			continue;
		stack_pop_to(stack, --depth);
		if (!site->may_be_lost) {
			push_chain(stack, chain, i + 1, location);
			return;
		}
	}
	if (depth <= 1) {
		replace_stack(stack, chain, location);
		return;
	}
	stack_pop_to(stack, depth);
	stack_move(stack, NOWHERE);
	g_ptr_array_add(chain, &stack->effects->graph->lost);
	push_chain(stack, chain, chain->len, location);
}

/* The index of the outermost frame that is a gap, or else the depth. */
static size_t find_gap(const struct stack *stack)
{
	size_t index = 0;
	while (index < stack->depth && stack_site(stack, index)->kind != SITE_LOST)
		index++;
	return index;
}

/* The frames of the thread's own stack that it may have gone back to, the outermost first. */
static GArray *find_frames(const struct stack *stack, location_t target, const GPtrArray *chain,
			   GPtrArray *saved)
{
	GArray *candidates = ARRAY_OF(struct candidate);
	g_ptr_array_add(saved, saved_stack_new(stack));
	candidates_add(candidates, saved, stack->effects->graph, target, chain);
	return candidates;
}

static void unwind(struct stack *stack, GArray *candidates, GPtrArray *chain, location_t target)
{
	size_t gap = find_gap(stack), depth = g_array_index(candidates, struct candidate, 0).depth;
	if (candidates->len == 1 && gap == stack->depth) {
		stack_pop_to(stack, depth);
		stack_move(stack, target);
		return;
	}
	if (gap == stack->depth)
		candidates_extend(candidates, chain);
	for (size_t i = MIN(gap, depth - MIN(depth, chain->len)); i < stack->depth; i++)
		stack_site(stack, i)->may_be_lost = true;
	rest_on_gap(stack, MIN(gap, depth), chain, target);
}

static void start_fiber(struct stack *stack, location_t entry)
{
	stack_pop_to(stack, 0);
	stack_push(stack, &stack->effects->graph->root, entry);
	stack_top(stack)->call->callee->is_called = true;
}

static void switch_stacks(struct stack *stack, const struct block *from, location_t target,
			  GPtrArray *chain)
{
	struct call_graph *graph = stack->effects->graph;
	call_graph_add_switcher(graph, call_graph_procedure(graph, block_last(from)));
	process_park(stack->process, stack);
	if (call_graph_is_entry(graph, target)) {
		start_fiber(stack, target);
		stack_top(stack)->call->count += stack->counts_calls;
		return;
	}
	process_resume(stack->process, stack, target, chain);
	replace_stack(stack, chain, target);
}

/* The kernel's stacks belong to its threads, and a switch of them leaves their user frames. */
static void lose_kernel_frames(struct stack *stack, GPtrArray *chain, location_t target)
{
	size_t depth = stack->depth;
	while (depth && stack_site(stack, depth - 1)->kind != SITE_INTERRUPT)
		depth--;
	rest_on_gap(stack, depth, chain, target);
}

/* After a longjmp, a switch that is not yet known as one, or a return that fits no frame. */
static void follow_transfer(struct stack *stack, const struct block *from, location_t target,
			    GPtrArray *chain)
{
	if (stack_top(stack)->call->callee->role == ROLE_INJECTED) {
		replace_stack(stack, chain, target); /* it was taken for another goroutine */
		return;
	}
	const struct machine *machine = stack->effects->graph->machine;
	bool is_kernel = modules_at(machine->modules, location_module(from->first))->is_kernel;
	bool may_switch = !is_kernel && effects_stack_change(stack->effects, from) == STACK_LOADED;
	g_autoptr(GPtrArray) saved = g_ptr_array_new_with_free_func(saved_stack_free);
	g_autoptr(GArray) candidates = find_frames(stack, target, chain, saved);
	size_t depth = candidates->len ? g_array_index(candidates, struct candidate, 0).depth : 0;
	/* A longjmp resumes after a call that has returned, and a yield after an open one. */
	bool yields = depth && depth < stack->depth && stack->frames[depth].call->back == target;
	bool misses_top =
		from->flow == FLOW_RETURN && stack_top(stack)->call->site->back != NOWHERE;
	bool is_foreign = !depth && (misses_top || find_gap(stack) == stack->depth);
	if (may_switch && (yields || is_foreign)) {
		switch_stacks(stack, from, target, chain);
	} else if (depth) {
		unwind(stack, candidates, chain, target);
	} else if (from->flow == FLOW_INDIRECT_JUMP &&
		   !effects_stack_change(stack->effects, from) &&
		   stack_top(stack)->call->site->kind == SITE_CALL) {
		stack_move(stack, target); /* a stub, to a second entry of some function */
	} else if (is_kernel) {
		lose_kernel_frames(stack, chain, target);
	} else {
		replace_stack(stack, chain, target);
	}
}

/* Where a function under a gap returns, the look-ahead gives the frames that it returns to. */
static bool fill_gap(struct stack *stack, const struct block *from, struct trace_position at)
{
	if (stack_top(stack)->call->site->kind != SITE_LOST ||
	    effects_stack_change(stack->effects, from) == STACK_LOADED)
		return false;
	g_autoptr(GPtrArray) chain = look_ahead(stack, block_last(from), at);
	if (!chain->len)
		return false;
	rest_on_gap(stack, stack->depth - 1, chain, block_last(from));
	return stack_follow(stack, at.event, from);
}

void thread_stacks_follow(struct stack *stack, struct trace_position at)
{
	const struct stack_event *event = at.event;
	const struct block *from =
		block_of(stack->effects->blocks, at.effect->run->edges[event->block]);
	if (stack_follow(stack, event, from))
		return;
	if (event->kind == EVENT_LEAVE) {
		process_park(stack->process, stack);
		start_fiber(stack, event->target);
		return;
	}
	bool switches = stack_switches(stack, event);
	if (!switches && fill_gap(stack, from, at))
		return;
	at.event++;
	g_autoptr(GPtrArray) chain = look_ahead(stack, event->target, at);
	if (switches)
		switch_stacks(stack, from, event->target, chain);
	else
		follow_transfer(stack, from, event->target, chain);
}

void thread_stacks_advance(struct stack *stack, struct trace_position *at, size_t step,
			   size_t block)
{
	for (; at->step < step || (at->step == step && block); at->step++, at->effect = NULL) {
		if (!at->effect) {
			at->effect = effects_of(stack->effects, at->segment, at->step);
			at->event = at->effect->events;
		}
		const struct stack_event *end = at->effect->events + at->effect->event_count;
		for (; at->event < end && (at->step < step || at->event->block < block);
		     at->event++)
			thread_stacks_follow(stack, *at);
		if (at->step == step)
			return;
	}
}

static void mark_first_call(struct effects *effects, const struct segment *segment)
{
	for (size_t step = 0; step < segment->step_count; step++) {
		const struct effect *effect = effects_of(effects, segment, step);
		if (effect->event_count && effect->events->kind == EVENT_CALL)
			effect->events->call->site->starts_threads = true;
		if (effect->event_count)
			return;
	}
}

/* Returns whether the thread's first frame is a root: that of a program, or of a new thread. */
static bool start_thread(struct thread_stacks *stacks, const struct segment *segment)
{
	const struct task *task = segment->task;
	const struct machine *machine = stacks->graph.machine;
	struct stack *stack = thread_stack(stacks, task);
	bool is_entry = machine_is_entry_point(machine, segment->space, segment->start_address);
	stack->effects = &stacks->effects;
	stack->process = g_hash_table_lookup(stacks->processes, task->spaces);
	if (!stack->process) {
		g_hash_table_insert(stacks->processes, task->spaces,
				    stack->process = process_new());
		stack->process->is_whole = stack->process->knows_parked = is_entry;
	}
	process_add_thread(stack->process, stack, task);
	if (is_entry || task->origin != TASK_FORKED || task->parent.pid != task->pid ||
	    !stack_follows_system_call(stack, segment))
		return is_entry;
	g_autoptr(GPtrArray) chain =
		look_ahead(stack, segment->start, (struct trace_position){.segment = segment});
	if (!chain->len)
		mark_first_call(&stacks->effects, segment);
	return !chain->len;
}

void thread_stacks_enter(struct thread_stacks *stacks, const struct segment *segment)
{
	struct stack *stack = thread_stack(stacks, segment->task);
	if (segment->join == JOIN_FIRST && start_thread(stacks, segment)) {
		start_fiber(stack, segment->start);
		return;
	}
	enum joining joining = segment->join == JOIN_FIRST ? JOIN_LOST : stack_join(stack, segment);
	if (joining == JOINED)
		return;
	g_autoptr(GPtrArray) chain =
		look_ahead(stack, segment->start, (struct trace_position){.segment = segment});
	if (joining == JOIN_UNWINDS) {
		g_autoptr(GPtrArray) saved = g_ptr_array_new_with_free_func(saved_stack_free);
		g_autoptr(GArray) candidates = find_frames(stack, segment->start, chain, saved);
		if (candidates->len) {
			unwind(stack, candidates, chain, segment->start);
			return;
		}
		stack_note_gap(stack);
	}
	process_lose(stack->process);
	replace_stack(stack, chain, segment->start);
}
