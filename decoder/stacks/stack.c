#include "decoder/stacks/stack.h"

enum {
	MAX_DEPTH = 1 << 20, /* deeper than any real stack: calls that never return have piled up */
	DOUBT_PER_GAP =
		4, /* that nothing explains; each segment that joins exactly takes one off */
	MAX_DOUBT = 64,
	MAX_RETPOLINE_SIZE = 16, /* from its call to its return */
};

void stack_clear(struct stack *stack)
{
	g_free(stack->frames);
}

void stack_grow(struct stack *stack)
{
	stack->capacity = MAX(2 * stack->capacity, 16);
	stack->frames = g_renew(struct stack_frame, stack->frames, stack->capacity);
}

static void enter_context(struct stack *stack, uint32_t parent, location_t site)
{
	if (stack->contexts)
		stack->context = contexts_child(stack->contexts, parent, site);
}

void stack_restart(struct stack *stack)
{
	stack->depth = 0;
	stack->lacks_root = true;
	enter_context(stack, stack->root, NOWHERE);
}

void stack_enter(struct stack *stack, struct stack_frame frame)
{
	frame.context = stack->context;
	stack_push(stack, frame);
	enter_context(stack, stack->context, frame_site(&frame));
}

static bool top_is(const struct stack *stack, enum frame_kind kind)
{
	return stack->depth && stack->frames[stack->depth - 1].kind == kind;
}

static void enter_handler(struct stack *stack)
{
	stack_enter(stack, (struct stack_frame){stack->stop_location, .kind = FRAME_INTERRUPT});
}

static void enter_untraced(struct stack *stack)
{
	if (!top_is(stack, FRAME_UNTRACED))
		stack_enter(stack, (struct stack_frame){.kind = FRAME_UNTRACED});
}

/* With `only_interrupts`, this finds where a signal handler's return leads. */
static bool return_to_outer(struct stack *stack, location_t target, bool only_interrupts)
{
	for (size_t depth = stack->depth; target != NOWHERE && depth--;) {
		const struct stack_frame *frame = &stack->frames[depth];
		if (frame->back == target && (!only_interrupts || frame->kind == FRAME_INTERRUPT)) {
			stack_pop_to(stack, depth);
			return true;
		}
	}
	return false;
}

/* A thrown exception or a longjmp lands in the middle of a function that is on the stack. */
static bool unwind_to_function(struct stack *stack, location_t target)
{
	location_t function = functions_find(stack->functions, target);
	for (size_t depth = stack->depth; function != NOWHERE && function != target && depth--;) {
		if (functions_find(stack->functions, frame_site(&stack->frames[depth])) ==
		    function) {
			stack_pop_to(stack, depth);
			return true;
		}
	}
	return false;
}

static bool unwind(struct stack *stack, location_t target)
{
	return return_to_outer(stack, target, false) || unwind_to_function(stack, target);
}

/* A retpoline jumps by calling a few bytes ahead, replacing the return address, and returning. */
static bool leave_retpoline(struct stack *stack, const struct run *run)
{
	const struct block *last = run->blocks[run->block_count - 1];
	if (!isa_is_x86(last->isa) || !top_is(stack, FRAME_CALL) ||
	    last->last - stack->frames[stack->depth - 1].back > MAX_RETPOLINE_SIZE)
		return false;
	stack_pop_to(stack, stack->depth - 1);
	return true;
}

bool stack_return_elsewhere(struct stack *stack, const struct run *run, location_t target)
{
	stack->detours++;
	if (return_to_outer(stack, target, false) || leave_retpoline(stack, run))
		return true;
	/* Above any other kind of frame, the caller is code that we never saw make the call. */
	if (unwind_to_function(stack, target) || (stack->depth && !top_is(stack, FRAME_CALL)))
		return true;
	/* A switch of kernel stacks, or any other within a handler, leaves its victim's frames. */
	while (top_is(stack, FRAME_CALL))
		stack_pop_to(stack, stack->depth - 1);
	if (!stack->depth)
		return false;
	enter_untraced(stack);
	return true;
}

bool stack_jump_elsewhere(struct stack *stack, enum jump jump, location_t target)
{
	stack->detours++;
	/* The catcher may be one of the frames that we lack. */
	return unwind(stack, target) || !stack->lacks_root || jump != JUMP_UNWINDING;
}

/* Untraced code has returned to the call that entered it, or a signal handler to its victim. */
static bool resumes_exactly(struct stack *stack, location_t start)
{
	enum flow exit = stack->last_run->exit;
	bool has_left = stack->stop == STOP_SILENCE && flow_is_branch(exit) && exit < FLOW_RETURN;
	return (has_left && stack_return_to_top(stack, start)) ||
	       return_to_outer(stack, start, true);
}

/* The thread branched to a module that is filtered out or unreadable, and is back at `start`. */
static bool resume_after_untraced(struct stack *stack, location_t start)
{
	const struct run *run = stack->last_run;
	if (stack->stop != STOP_SILENCE || !flow_is_branch(run->exit) ||
	    location_module(stack->stop_location) == location_module(run->start))
		return false;
	if (run->exit == FLOW_RETURN && top_is(stack, FRAME_UNTRACED))
		stack_pop_to(stack, stack->depth - 1);
	if (unwind(stack, start))
		return true;
	if (!functions_start_at(stack->functions, start))
		return false;
	enter_untraced(stack);
	return true;
}

/* Where the kernel is not traced, a signal shows as an exception that resumes in a handler. */
static bool resume_in_handler(struct stack *stack, location_t start)
{
	if (stack->stop != STOP_EXCEPTION || !functions_start_at(stack->functions, start))
		return false;
	enter_handler(stack);
	return true;
}

/* A window of trace can end and start anywhere, so while in doubt nothing is inferred. */
static bool infer_from_gap(struct stack *stack, location_t start)
{
	if (!stack->doubt &&
	    (resume_after_untraced(stack, start) || resume_in_handler(stack, start)))
		return true;
	if (stack->stop != STOP_LOSS)
		stack->doubt = MIN(stack->doubt + DOUBT_PER_GAP, MAX_DOUBT);
	return false;
}

bool stack_join(struct stack *stack, enum join join, location_t start)
{
	if (join == JOIN_FIRST)
		return functions_is_entry_point(stack->functions, start);
	if (stack->depth > MAX_DEPTH)
		return false;
	if (join == JOIN_GAP && !resumes_exactly(stack, start))
		return infer_from_gap(stack, start);
	if (join == JOIN_HANDLER)
		enter_handler(stack);
	stack->doubt -= stack->doubt > 0;
	return true;
}

void stack_stop(struct stack *stack, const struct segment *segment, const struct run *const *steps)
{
	size_t last = segment->step_count - 1;
	bool has_stop_mark = segment->stop_address && last;
	stack->stop = segment->stop;
	stack->stop_location = has_stop_mark ? steps[last]->start : NOWHERE;
	stack->last_run = last_run_of(steps[last - has_stop_mark]);
}
