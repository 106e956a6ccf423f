#include "decoder/stacks/lookahead.h"

/* A stack that runs ahead, and the frames that it has found missing. */
struct lookahead {
	struct stack stack;
	GPtrArray *found;
};

/* The site of the frame that an event leaves, where the look-ahead has pushed none. */
static struct call_site *site_left(struct lookahead *ahead, const struct stack_event *event,
				   const struct block *from)
{
	struct effects *effects = ahead->stack.effects;
	if (event->kind == EVENT_LEAVE || stack_switches(&ahead->stack, event) ||
	    event->target == NOWHERE)
		return NULL;
	if (from->flow == FLOW_EXCEPTION_RETURN ||
	    call_graph_procedure(effects->graph, block_last(from))->role == ROLE_INJECTED)
		return call_graph_site(effects->graph, SITE_INTERRUPT, event->target,
				       event->target);
	/* An unwinder moves the stack pointer, and its landing pad can follow a call. */
	return event->kind == EVENT_RETURN && effects_stack_change(effects, from) != STACK_OFFSET
		       ? call_graph_call_before(effects->graph, event->target, from->isa)
		       : NULL;
}

/*
 * A signal handler returns to a stub, and the next segment starts where the signal had come. At the
 * start of a function that nothing calls, that may be another handler instead.
 */
static bool leave_handler(struct lookahead *ahead, const struct trace_position *at,
			  const struct block *from)
{
	struct stack *stack = &ahead->stack;
	struct call_graph *graph = stack->effects->graph;
	const struct segment *next = at->segment->next;
	if (at->event->kind != EVENT_RETURN || at->step + 2 < at->segment->step_count ||
	    stack->strobe_score || at->segment->stop == STOP_LOSS || !next ||
	    next->start == NOWHERE ||
	    (call_graph_is_entry(graph, next->start) &&
	     !call_graph_procedure(graph, next->start)->is_called) ||
	    !call_graph_is_restorer(graph, at->event->target, from->isa))
		return false;
	struct call_site *site = call_graph_site(graph, SITE_INTERRUPT, next->start, next->start);
	g_ptr_array_add(ahead->found, site);
	stack_push(stack, site, at->event->target);
	return true;
}

static bool look_at_event(struct lookahead *ahead, const struct trace_position *at)
{
	struct stack *stack = &ahead->stack;
	const struct stack_event *event = at->event;
	const struct block *from =
		block_of(stack->effects->blocks, at->effect->run->edges[event->block]);
	if (stack_follow(stack, event, from))
		return true;
	struct call_site *site = stack->depth == 1 ? site_left(ahead, event, from) : NULL;
	if (!site)
		return stack->depth == 1 && leave_handler(ahead, at, from);
	g_ptr_array_add(ahead->found, site);
	stack_move(stack, event->target);
	return true;
}

static inline bool take_quickly(struct stack *stack, const struct stack_event *event)
{
	if (event->kind == EVENT_CALL && stack->depth < stack->capacity)
		frame_push(&stack->frames[stack->depth++ - 1], event->call, NULL);
	else if (frame_returns(stack_top(stack), event))
		stack->depth--;
	else
		return false;
	return true;
}

static bool look_at_segment(struct lookahead *ahead, struct trace_position at)
{
	for (; at.step < at.segment->step_count; at.step++, at.effect = NULL) {
		effects_prefetch(at.segment->steps + at.step);
		if (!at.effect) {
			at.effect = effects_of(ahead->stack.effects, at.segment, at.step);
			at.event = at.effect->events;
		}
		for (; at.event < at.effect->events + at.effect->event_count; at.event++)
			if (!take_quickly(&ahead->stack, at.event) && !look_at_event(ahead, &at))
				return false;
	}
	stack_stop(&ahead->stack, at.segment);
	return true;
}

GPtrArray *look_ahead(const struct stack *stack, location_t location, struct trace_position from)
{
	struct lookahead ahead = {{.effects = stack->effects, .strobe_score = stack->strobe_score},
				  g_ptr_array_new()};
	stack_push(&ahead.stack, &stack->effects->graph->lost, location);
	while (look_at_segment(&ahead, from) && from.segment->next &&
	       stack_join(&ahead.stack, from.segment->next) == JOINED)
		from = (struct trace_position){.segment = from.segment->next};
	stack_clear(&ahead.stack);
	return ahead.found;
}
