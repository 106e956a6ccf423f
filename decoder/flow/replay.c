#include "decoder/flow/replay.h"

#include "decoder/flow/contexts.h"

/* Deeper than any real stack: calls that never return have piled up. */
enum {
	MAX_DEPTH = 1 << 20
};

enum frame_kind {
	FRAME_CALL,
	FRAME_INTERRUPT, /* a handler runs above it */
	FRAME_UNTRACED,	 /* code outside the trace has called back into it */
};

struct stack_frame {
	location_t site, back; /* NOWHERE in an untraced frame */
	uint32_t context;      /* to go back to */
	enum frame_kind kind;
};

struct stack {
	struct stack_frame *frames;
	size_t depth, capacity;
	uint32_t root, context;

	/* How the last segment ended. */
	enum stop stop;
	location_t stop_location;
	const struct run *last_run;
	bool was_lost;
};

/* One target of an indirect call or jump. */
struct jump {
	location_t from, to;
	bool is_call, enters_function, unwinds;
};

struct replay {
	struct sink sink;
	const struct machine *machine;
	bool counts_calls;
	struct contexts contexts;
	struct stack *by_task;
	struct table functions; /* the start of the function at a location, in `extra` */
	struct table
		jumps; /* of struct jump, by run and target; `extra` marks those that do nothing */
	struct table entries; /* counts of those that enter a function, by jump and context */
};

static const struct module *module_of(const struct replay *replay, location_t location)
{
	return modules_at(replay->machine->modules, location_module(location));
}

/* NOWHERE if unknown. */
static location_t function_at(struct replay *replay, location_t location)
{
	if (location == NOWHERE)
		return NOWHERE;
	struct slot *slot = table_get(&replay->functions, location, 0);
	const struct code_provider *code = replay->machine->code;
	uint64_t start;
	if (!slot->count++ && code->function_start(code->self, module_of(replay, location),
						   location_offset(location), &start))
		slot->extra = location_at(location_module(location), start);
	return slot->extra;
}

static bool starts_function(struct replay *replay, location_t location)
{
	return location != NOWHERE && function_at(replay, location) == location;
}

static inline void push(struct stack *stack, struct stack_frame frame)
{
	if (G_UNLIKELY(stack->depth == stack->capacity)) {
		stack->capacity = MAX(2 * stack->capacity, 16);
		stack->frames = g_renew(struct stack_frame, stack->frames, stack->capacity);
	}
	stack->frames[stack->depth++] = frame;
}

static inline void pop_to(struct stack *stack, size_t depth)
{
	stack->depth = depth;
	stack->context = stack->frames[depth].context;
}

static void push_special(struct replay *replay, struct stack *stack, enum frame_kind kind,
			 location_t site)
{
	push(stack, (struct stack_frame){site, site, stack->context, kind});
	stack->context = contexts_child(&replay->contexts, stack->context, site);
}

static bool top_is(const struct stack *stack, enum frame_kind kind)
{
	return stack->depth && stack->frames[stack->depth - 1].kind == kind;
}

static inline bool return_to_top(struct stack *stack, location_t target)
{
	if (G_UNLIKELY(!stack->depth || stack->frames[stack->depth - 1].back != target))
		return false;
	pop_to(stack, stack->depth - 1);
	return true;
}

/* With `only_interrupts`, this finds where a signal handler's return leads. */
static bool return_to_outer(struct stack *stack, location_t target, bool only_interrupts)
{
	for (size_t depth = stack->depth; target != NOWHERE && depth--;) {
		const struct stack_frame *frame = &stack->frames[depth];
		if (frame->back == target && (!only_interrupts || frame->kind == FRAME_INTERRUPT)) {
			pop_to(stack, depth);
			return true;
		}
	}
	return false;
}

/* A thrown exception or a longjmp lands in the middle of a function that is on the stack. */
static bool unwind_to_function(struct replay *replay, struct stack *stack, location_t target)
{
	location_t function = function_at(replay, target);
	for (size_t depth = stack->depth; function != NOWHERE && function != target && depth--;) {
		if (function_at(replay, stack->frames[depth].site) == function) {
			pop_to(stack, depth);
			return true;
		}
	}
	return false;
}

static bool unwind(struct replay *replay, struct stack *stack, location_t target)
{
	return return_to_outer(stack, target, false) || unwind_to_function(replay, stack, target);
}

static void forget_frames(struct replay *replay, struct stack *stack)
{
	stack->depth = 0;
	stack->context = contexts_child(&replay->contexts, stack->root, NOWHERE);
}

static location_t last_instruction(const struct run *run)
{
	return run->blocks[run->block_count - 1]->last;
}

static void unmatched_return(struct replay *replay, struct stack *stack, location_t target)
{
	/* Above any other kind of frame, the caller is code that we never saw make the call. */
	if (unwind(replay, stack, target) || (stack->depth && !top_is(stack, FRAME_CALL)))
		return;
	/* What happens in a handler, such as a switch of kernel stacks, leaves its victim's frames.
	 */
	while (top_is(stack, FRAME_CALL))
		pop_to(stack, stack->depth - 1);
	if (!stack->depth)
		forget_frames(replay, stack);
	else if (!top_is(stack, FRAME_UNTRACED))
		push_special(replay, stack, FRAME_UNTRACED, NOWHERE);
}

static const struct jump *describe_jump(struct replay *replay, const struct run *run,
					location_t target)
{
	struct jump jump = {last_instruction(run), target, .is_call = flow_is_call(run->exit)};
	/* Jump tables stay in their function, and tail calls go to the start of one. */
	jump.enters_function = jump.is_call || starts_function(replay, target);
	jump.unwinds = !jump.enters_function &&
		       function_at(replay, target) != function_at(replay, jump.from);
	return g_memdup2(&jump, sizeof(jump));
}

/* `context` is that of the branch itself, so from before a call. */
static inline void follow_indirect(struct replay *replay, struct stack *stack,
				   const struct run *run, location_t target, uint32_t context)
{
	struct slot *slot = table_get_hot(&replay->jumps, (uintptr_t)run, target);
	if (G_LIKELY(slot->extra))
		return;
	if (!slot->pointer)
		slot->pointer = describe_jump(replay, run, target);
	const struct jump *jump = slot->pointer;
	if (replay->counts_calls && jump->enters_function)
		table_get_hot(&replay->entries, (uintptr_t)jump, context)->count++;
	else if (jump->unwinds)
		unwind(replay, stack, target);
	else
		slot->extra = true;
}

static inline void follow_exit(struct replay *replay, struct stack *stack, const struct run *run,
			       location_t target)
{
	if (run->exit >= FLOW_RETURN) {
		if (G_UNLIKELY(target == NOWHERE || !return_to_top(stack, target)))
			unmatched_return(replay, stack, target);
	} else if (run->exit == FLOW_INDIRECT_JUMP) {
		follow_indirect(replay, stack, run, target, stack->context);
	} else if (replay->counts_calls && run->exit == FLOW_INDIRECT_CALL && run->call_count) {
		follow_indirect(replay, stack, run, target,
				stack->frames[stack->depth - 1].context);
	}
}

G_ALWAYS_INLINE static inline void follow_calls(struct replay *replay, struct stack *stack,
						const struct run *run)
{
	uint32_t context = stack->context;
	stack->context = contexts_visit(&replay->contexts, run, context);
	for (size_t i = 0; i < run->call_count; i++) {
		const struct call *call = &run->calls[i];
		if (i)
			context = contexts_child(&replay->contexts, context, call[-1].site);
		push(stack, (struct stack_frame){call->site, call->back, context, FRAME_CALL});
	}
}

/* The thread branched to code that is filtered out or unreadable, and is back at `start`. */
static bool resume_after_untraced(struct replay *replay, struct stack *stack, location_t start)
{
	const struct run *run = stack->last_run;
	if (stack->stop != STOP_SILENCE || !flow_is_branch(run->exit))
		return false;
	/* A window of trace can end at any branch, so within a module only the plain case counts.
	 */
	if (location_module(stack->stop_location) == location_module(run->start))
		return flow_is_call(run->exit) && return_to_top(stack, start);

	if (run->exit == FLOW_RETURN && top_is(stack, FRAME_UNTRACED))
		pop_to(stack, stack->depth - 1);
	if (unwind(replay, stack, start))
		return true;
	if (!starts_function(replay, start))
		return false;
	if (!top_is(stack, FRAME_UNTRACED))
		push_special(replay, stack, FRAME_UNTRACED, NOWHERE);
	return true;
}

/* Where the kernel is not traced, a signal shows as an exception that resumes in a handler. */
static bool resume_after_signal(struct replay *replay, struct stack *stack, location_t start)
{
	if (return_to_outer(stack, start, true))
		return true;
	/* In a trace with gaps, a window that starts at a function is likelier than a signal. */
	if (stack->stop != STOP_EXCEPTION || stack->was_lost || !starts_function(replay, start))
		return false;
	push_special(replay, stack, FRAME_INTERRUPT, stack->stop_location);
	return true;
}

static void start_thread(struct replay *replay, struct stack *stack, const struct task *task,
			 location_t start)
{
	const struct code_provider *code = replay->machine->code;
	stack->root = stack->context = profile_add_thread(
		replay->contexts.profile, MAX(task->pid, -1), MAX(task->tid, -1), task->name);
	stack->was_lost =
		!code->is_entry_point(code->self, module_of(replay, start), location_offset(start));
	if (stack->was_lost)
		forget_frames(replay, stack);
}

static void join_segment(struct replay *replay, struct stack *stack, const struct task *task,
			 enum join join, location_t start)
{
	if (join == JOIN_FIRST) {
		start_thread(replay, stack, task, start);
	} else if (join == JOIN_HANDLER) {
		push_special(replay, stack, FRAME_INTERRUPT, stack->stop_location);
	} else if (stack->depth > MAX_DEPTH ||
		   (join == JOIN_GAP && !resume_after_untraced(replay, stack, start) &&
		    !resume_after_signal(replay, stack, start))) {
		forget_frames(replay, stack);
		stack->was_lost = true;
	}
}

static void replay_segment(struct sink *sink, const struct segment *segment,
			   const struct run *const *steps, enum join join)
{
	struct replay *replay = (struct replay *)sink;
	struct stack *stack = &replay->by_task[segment->task->index];
	join_segment(replay, stack, segment->task, join, steps[0]->start);

	size_t last = segment->step_count - 1;
	for (size_t i = 0; i < last; i++) {
		follow_calls(replay, stack, steps[i]);
		follow_exit(replay, stack, steps[i], steps[i + 1]->start);
	}
	follow_calls(replay, stack, steps[last]);

	bool has_stop_mark = segment->stop_address && last;
	stack->stop = segment->stop;
	stack->stop_location = has_stop_mark ? steps[last]->start : NOWHERE;
	stack->last_run = steps[last - has_stop_mark];
}

static void store_call(struct replay *replay, struct branch_count branch, uint32_t context,
		       bool pushes_frame)
{
	struct context_call call = {branch, context, context};
	if (pushes_frame)
		call.callee_context = contexts_child(&replay->contexts, context, branch.from);
	g_array_append_val(replay->contexts.profile->context_calls, call);
}

static void store_calls(struct replay *replay)
{
	const struct table *totals = contexts_totals(&replay->contexts);
	TABLE_FOREACH(total, totals) {
		const struct block *block = (const void *)total->a;
		if (block->target != NOWHERE &&
		    (block_calls(block) || starts_function(replay, block->target)))
			store_call(replay,
				   (struct branch_count){block->last, block->target, total->count},
				   total->b, block_calls(block));
	}
	TABLE_FOREACH(entry, &replay->entries) {
		const struct jump *jump = (const void *)entry->a;
		store_call(replay, (struct branch_count){jump->from, jump->to, entry->count},
			   entry->b, jump->is_call);
	}
}

static void replay_finish(struct sink *sink)
{
	struct replay *replay = (struct replay *)sink;
	if (replay->counts_calls)
		store_calls(replay);
	contexts_finish(&replay->contexts);
	for (size_t i = 0; i < replay->machine->tasks->len; i++)
		g_free(replay->by_task[i].frames);
	g_free(replay->by_task);
	table_clear(&replay->functions);
	TABLE_FOREACH(jump, &replay->jumps)
		g_free((void *)jump->pointer);
	table_clear(&replay->jumps);
	table_clear(&replay->entries);
	g_free(replay);
}

struct sink *replay_new(const struct machine *machine, bool counts_calls, struct profile *profile)
{
	struct replay *replay = g_new(struct replay, 1);
	replay->sink = (struct sink){.visit = replay_segment, .finish = replay_finish};
	replay->machine = machine;
	replay->counts_calls = counts_calls;
	contexts_init(&replay->contexts, profile);
	replay->by_task = g_new0(struct stack, machine->tasks->len);
	table_init(&replay->functions);
	table_init(&replay->jumps);
	table_init(&replay->entries);
	return &replay->sink;
}
