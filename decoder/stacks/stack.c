#include "decoder/stacks/stack.h"

enum {
	MAX_DEPTH = 1 << 22, /* deeper than any real stack: calls that never return have piled up */
	/* Added for each gap that nothing explains. Each segment that joins exactly takes one off.
	 */
	STROBE_SCORE_PER_GAP = 4,
	MAX_STROBE_SCORE = 64,
	MAX_RETPOLINE_SIZE = 16, /* from its call to its return */
};

/* A spare frame lies below the bottom, so that every frame has one beneath it. */
void stack_clear(struct stack *stack)
{
	if (stack->frames)
		g_free(stack->frames - 1);
}

static void grow(struct stack *stack)
{
	struct stack_frame *spare = stack->frames ? stack->frames - 1 : NULL;
	stack->capacity = MAX(2 * stack->depth, 16);
	spare = g_renew(struct stack_frame, spare, stack->capacity + 1);
	*spare = (struct stack_frame){0};
	stack->frames = spare + 1;
}

/* Only frames that open an arc matter, so deep recursion does not slow a change of threads. */
void stack_set_clock(struct stack *stack, const uint64_t *clock)
{
	for (size_t depth = stack->depth; depth;) {
		struct stack_frame *frame = &stack->frames[depth - 1];
		struct call *call = frame->call;
		depth -= frame->opening == OPENS_NOTHING ? frame->outer_opener : 1;
		if (!clock) {
			frame_close(frame, *stack->clock);
		} else if (frame->opening == OPENS_CALLEE) {
			frame_open(frame, *clock);
		} else if (frame->opening == OPENS_ARC) {
			*call->arc = (struct arc){call->arc->instructions - *clock, true};
		}
	}
	stack->clock = clock;
}

static void push_call(struct stack *stack, struct call *call)
{
	if (G_UNLIKELY(stack->depth == stack->capacity))
		grow(stack);
	bool is_root = call->site->kind == SITE_ROOT;
	frame_push(stack_top(stack), call, is_root ? NULL : stack->contexts);
	stack->depth++;
	if (stack->clock)
		frame_open(stack_top(stack), *stack->clock);
}

void stack_push(struct stack *stack, struct call_site *site, location_t callee)
{
	push_call(stack, call_graph_call(stack->effects->graph, site, callee));
}

void stack_pop_to(struct stack *stack, size_t depth)
{
	for (; stack->clock && stack->depth > depth; stack->depth--)
		frame_close(stack_top(stack), *stack->clock);
	stack->depth = depth;
}

/* The contexts stay, as they depend on sites alone. */
static void replace_call(struct stack *stack, struct call *call)
{
	struct stack_frame *top = stack_top(stack);
	if (stack->clock)
		frame_close(top, *stack->clock);
	top->call = call;
	if (stack->clock)
		frame_open(top, *stack->clock);
}

static void replace_callee(struct stack *stack, location_t callee)
{
	replace_call(stack,
		     call_graph_call(stack->effects->graph, stack_top(stack)->call->site, callee));
}

static void make_tail_call(struct stack *stack, location_t target)
{
	const struct stack_frame *top = stack_top(stack);
	replace_call(stack, call_graph_tail_call(stack->effects->graph, top->call,
						 top->opening != OPENS_CALLEE, target));
	top->call->count += stack->counts_calls;
}

void stack_move(struct stack *stack, location_t location)
{
	const struct procedure *procedure = call_graph_procedure(stack->effects->graph, location);
	if (procedure != stack_top(stack)->call->callee)
		replace_callee(stack, procedure->start);
}

static bool top_is(const struct stack *stack, enum site_kind kind)
{
	return stack_top(stack)->call->site->kind == kind;
}

static bool resume(struct stack *stack, size_t depth, location_t target)
{
	stack_pop_to(stack, depth);
	stack_move(stack, target);
	return true;
}

static bool return_to_top(struct stack *stack, location_t target)
{
	return target != NOWHERE && stack_top(stack)->call->back == target &&
	       resume(stack, stack->depth - 1, target);
}

static bool return_from_interrupt(struct stack *stack, location_t target)
{
	for (size_t depth = stack->depth; depth--;)
		if (stack->frames[depth].call->back == target &&
		    stack_site(stack, depth)->kind == SITE_INTERRUPT)
			return resume(stack, depth, target);
	return false;
}

/* A kernel restarts a system call, and Go a sequence that must not be divided. */
static bool restart_interrupted(struct stack *stack, location_t target)
{
	struct call_graph *graph = stack->effects->graph;
	return top_is(stack, SITE_INTERRUPT) && !call_graph_is_entry(graph, target) &&
	       stack_top(stack)->call->site->caller != &graph->unknown &&
	       stack_top(stack)->call->site->caller == call_graph_procedure(graph, target) &&
	       resume(stack, stack->depth - 1, target);
}

bool stack_catch(struct stack *stack, location_t target)
{
	for (size_t depth = stack->depth; depth; depth--) {
		struct call_site *site = stack_site(stack, depth - 1);
		if (site->kind == SITE_LOST)
			break;
		if (call_graph_landing_pad(stack->effects->graph, site) == target)
			return resume(stack, depth - 1, target);
	}
	return false;
}

/* A retpoline jumps by calling a few bytes ahead, replacing the return address, and returning. */
static bool leave_retpoline(struct stack *stack, const struct block *from, location_t target)
{
	if (!isa_is_x86(from->isa) || !top_is(stack, SITE_CALL) ||
	    block_last(from) - stack_top(stack)->call->back > MAX_RETPOLINE_SIZE)
		return false;
	stack_pop_to(stack, stack->depth - 1);
	if (call_graph_is_entry(stack->effects->graph, target))
		make_tail_call(stack, target);
	else if (!return_to_top(stack, target)) /* a return thunk */
		stack_move(stack, target);
	return true;
}

/* Whether the top frame's return address was put there by the kernel or other unseen code. */
static bool returns_to_stub(struct stack *stack, const struct block *from, location_t target)
{
	struct call_graph *graph = stack->effects->graph;
	if (from->flow == FLOW_EXCEPTION_RETURN)
		return top_is(stack, SITE_INTERRUPT) || top_is(stack, SITE_UNTRACED);
	if (top_is(stack, SITE_INTERRUPT))
		return call_graph_is_restorer(graph, target, from->isa);
	return (top_is(stack, SITE_UNTRACED) ||
		(top_is(stack, SITE_ROOT) && !call_graph_call_before(graph, target, from->isa))) &&
	       !effects_stack_change(stack->effects, from);
}

/* V8 moves a running loop to faster code by overwriting a return address. */
static bool replace_on_stack(struct stack *stack, location_t target)
{
	enum function_role role = stack_top(stack)->call->callee->role;
	size_t dropped = role == ROLE_REPLACES_INTERPRETER ? 2 : role == ROLE_REPLACES_CALLER;
	return dropped && stack->depth > dropped && top_is(stack, SITE_CALL) &&
	       stack_site(stack, stack->depth - dropped)->kind == SITE_CALL &&
	       resume(stack, stack->depth - dropped, target);
}

static bool follow_return(struct stack *stack, const struct block *from, location_t target)
{
	bool leaves_handler = from->flow == FLOW_EXCEPTION_RETURN;
	if (return_to_top(stack, target))
		return true;
	if (target != NOWHERE &&
	    ((leaves_handler && return_from_interrupt(stack, target)) ||
	     restart_interrupted(stack, target) || leave_retpoline(stack, from, target) ||
	     stack_catch(stack, target) || replace_on_stack(stack, target)))
		return true;
	if (target != NOWHERE && !returns_to_stub(stack, from, target))
		return false;
	stack_top(stack)->has_returned = !leaves_handler;
	stack_move(stack, target);
	return true;
}

/* A jump through a table may lead between a function and its cold part, and leave no frame. */
static bool follow_jump(struct stack *stack, const struct block *from, location_t target)
{
	if (stack_catch(stack, target))
		return true;
	if (effects_stack_change(stack->effects, from) || top_is(stack, SITE_LOST))
		return false;
	if (return_to_top(stack, target) || restart_interrupted(stack, target))
		return true;
	const struct procedure *jumper = stack_top(stack)->call->callee;
	if (jumper->role == ROLE_INJECTED ||
	    (jumper->is_called && call_graph_procedure(stack->effects->graph, target)->is_called))
		return false;
	stack_move(stack, target);
	return true;
}

bool stack_follow(struct stack *stack, const struct stack_event *event, const struct block *from)
{
	if (stack_switches(stack, event))
		return event->target != NOWHERE && stack_catch(stack, event->target);
	switch (event->kind) {
	case EVENT_CALL:
		push_call(stack, event->call);
		event->call->count += stack->counts_calls;
		return true;
	case EVENT_RETURN:
		return follow_return(stack, from, event->target);
	case EVENT_TAIL_CALL:
		make_tail_call(stack, event->target);
		return true;
	case EVENT_MOVE:
		replace_callee(stack, event->target);
		return true;
	case EVENT_JUMP:
		return follow_jump(stack, from, event->target);
	default:
		return false;
	}
}

static void enter_handler(struct stack *stack, location_t start)
{
	stack_push(stack,
		   call_graph_site(stack->effects->graph, SITE_INTERRUPT, stack->stop_location,
				   stack->stop_location),
		   start);
}

/* Untraced code has returned to the call that entered it, or a signal handler to the interrupted
 * code. */
static bool resumes_exactly(struct stack *stack, location_t start)
{
	bool has_left = stack->stop == STOP_SILENCE && flow_is_branch(stack->exit) &&
			stack->exit < FLOW_RETURN;
	return (has_left && return_to_top(stack, start)) || return_from_interrupt(stack, start);
}

/* The thread branched to a module that is filtered out or unreadable, and is back at `start`. */
static enum joining resume_after_untraced(struct stack *stack, location_t start)
{
	struct call_graph *graph = stack->effects->graph;
	bool has_returned = stack_top(stack)->has_returned;
	if (stack->stop != STOP_SILENCE || !flow_is_branch(stack->exit) ||
	    location_module(stack->stop_location) == stack->last_module ||
	    (has_returned && !top_is(stack, SITE_UNTRACED)))
		return JOIN_LOST;
	if (has_returned)
		stack_pop_to(stack, stack->depth - 1);
	if (return_to_top(stack, start) || stack_catch(stack, start))
		return JOINED;
	if (!call_graph_is_entry(graph, start))
		return JOIN_UNWINDS;
	stack_move(stack, NOWHERE);
	stack_push(stack, &graph->untraced, start);
	return JOINED;
}

/*
 * Where the kernel is not traced, a signal shows as an exception that resumes in a handler. One
 * that has returned can be followed by another, or by a function that it has made the interrupted
 * code call.
 */
static bool resume_in_handler(struct stack *stack, location_t start)
{
	bool follows_handler = top_is(stack, SITE_INTERRUPT) && stack_top(stack)->has_returned;
	bool may_end_handler = top_is(stack, SITE_LOST) && stack->exit == FLOW_SYSTEM_CALL;
	if ((stack->stop != STOP_EXCEPTION && !follows_handler) || stack->stop == STOP_LOSS ||
	    may_end_handler)
		return false;
	if (!call_graph_is_entry(stack->effects->graph, start))
		return follows_handler && restart_interrupted(stack, start);
	if (follows_handler)
		stack_move(stack, start);
	else
		enter_handler(stack, start);
	stack_top(stack)->has_returned = false;
	return true;
}

void stack_note_gap(struct stack *stack)
{
	stack->strobe_score = MIN(stack->strobe_score + STROBE_SCORE_PER_GAP, MAX_STROBE_SCORE);
}

/* A strobed trace stops and starts anywhere, so nothing is inferred while it seems to be one. */
static enum joining infer_from_gap(struct stack *stack, location_t start)
{
	enum joining joining = stack->strobe_score ? JOIN_LOST
			       : resume_in_handler(stack, start)
				       ? JOINED
				       : resume_after_untraced(stack, start);
	if (joining == JOIN_LOST && stack->stop != STOP_LOSS)
		stack_note_gap(stack);
	return joining;
}

bool stack_follows_system_call(const struct stack *stack, const struct segment *segment)
{
	if (!segment->step_count || !segment->steps[0]->details->edge_count)
		return false;
	enum isa isa = block_of(stack->effects->blocks, segment->steps[0]->details->edges[0])->isa;
	size_t before = MIN(location_offset(segment->start), sizeof(uint32_t)), size = 0;
	const uint8_t *bytes =
		call_graph_code(stack->effects->graph, segment->start - before, &size);
	return bytes && size >= before && isa_ends_in_system_call(isa, bytes, before);
}

enum joining stack_join(struct stack *stack, const struct segment *segment)
{
	if (stack->depth > MAX_DEPTH)
		return JOIN_LOST;
	if (segment->join == JOIN_GAP && !resumes_exactly(stack, segment->start))
		return infer_from_gap(stack, segment->start);
	/* In hot code, a window often starts where the one before ended, or was due to return. */
	bool may_be_chance = segment->join != JOIN_HANDLER &&
			     stack->strobe_score > 2 * STROBE_SCORE_PER_GAP &&
			     !stack_follows_system_call(stack, segment);
	stack->strobe_score -= stack->strobe_score > 0;
	if (may_be_chance)
		return JOIN_LOST;
	if (segment->join == JOIN_HANDLER)
		enter_handler(stack, segment->start);
	stack_move(stack, segment->start);
	return JOINED;
}

void stack_stop(struct stack *stack, const struct segment *segment)
{
	const struct run_details *last =
		segment->step_count ? segment->steps[segment->step_count - 1]->details : NULL;
	stack->stop = segment->stop;
	stack->stop_location = segment->end;
	stack->last_module = location_module(last ? last->start : segment->start);
	stack->exit = last ? last->exit : FLOW_NONE;
}
