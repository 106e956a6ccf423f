/*
 * One thread's call stack, and the rules that move it without looking ahead. Its bottom frame is a
 * root or a gap. For each segment: stack_join, stack_follow for each event, and stack_stop.
 */
#pragma once

#include "decoder/graph/path.h"
#include "decoder/stacks/contexts.h"
#include "decoder/stacks/effects.h"

/* Recursion must count once, so only the outermost frame of a function or an arc adds to its total.
 */
enum opening {
	OPENS_CALLEE, /* and its arc */
	OPENS_ARC,
	OPENS_NOTHING,
};

struct stack_frame {
	struct call *call;
	uint32_t context;	  /* in the stack's `contexts` */
	uint32_t sampled_context; /* belongs to the sampler; 0 in a new frame */
	uint32_t outer_opener; /* if it opens nothing: how far down the next frame is that does */
	uint16_t opening;
	bool has_returned; /* though no frame was known to take the return */
	bool is_followed;  /* belongs to a replay's guide; false in a new frame */
};

struct stack {
	struct stack_frame *frames; /* the outermost first */
	size_t depth, capacity;
	struct effects *effects;
	struct contexts *contexts; /* or NULL */
	const uint64_t *clock;	   /* NULL unless what runs now counts in the call graph */
	bool counts_calls;
	const struct task *task;
	struct process_stacks *process;
	uint32_t switches; /* how often its thread has left one stack for another */

	/* How the last segment ended. */
	enum stop stop;
	location_t stop_location;
	uint32_t last_module;
	enum flow exit;
	unsigned strobe_score; /* above 0 while the trace seems to come in windows, as when strobed
				*/
};

static inline struct stack_frame *stack_top(const struct stack *stack)
{
	return &stack->frames[stack->depth - 1];
}

static inline struct call_site *stack_site(const struct stack *stack, size_t index)
{
	return stack->frames[index].call->site;
}

/* Writes the frame above `below`. */
static inline void frame_push(struct stack_frame *below, struct call *call,
			      struct contexts *contexts)
{
	if (contexts && call->parent != below->context) {
		call->parent = below->context;
		call->context = contexts_child(contexts, below->context, call->site->at);
	}
	below[1] = (struct stack_frame){call, .context = call->context};
}

static inline void frame_open(struct stack_frame *frame, uint64_t now)
{
	struct call *call = frame->call;
	struct procedure *callee = call->callee;
	if (G_LIKELY(!callee->opener)) {
		callee->opener = call;
		call->instructions -= now;
		frame->opening = OPENS_CALLEE;
	} else if (callee->opener->arc != call->arc && !call->arc->is_open) {
		*call->arc = (struct arc){call->arc->instructions - now, true};
		frame->opening = OPENS_ARC;
	} else {
		frame->opening = OPENS_NOTHING;
		frame->outer_opener =
			frame[-1].opening == OPENS_NOTHING ? frame[-1].outer_opener + 1 : 1;
	}
}

static inline void frame_close(const struct stack_frame *frame, uint64_t now)
{
	struct call *call = frame->call;
	if (G_LIKELY(frame->opening == OPENS_CALLEE)) {
		call->callee->opener = NULL;
		call->instructions += now;
	} else if (frame->opening == OPENS_ARC) {
		*call->arc = (struct arc){call->arc->instructions + now, false};
	}
}

/* Whether the event is a plain return from the frame. */
static inline bool frame_returns(const struct stack_frame *frame, const struct stack_event *event)
{
	return event->kind == EVENT_RETURN && event->target == frame->call->back &&
	       !frame->call->callee->switches_stacks;
}

/* Whether a return or jump of the top frame goes on in any stack that waits at its target. */
static inline bool stack_switches(const struct stack *stack, const struct stack_event *event)
{
	return event->kind == EVENT_SWITCH ||
	       ((event->kind == EVENT_RETURN || event->kind == EVENT_JUMP) &&
		stack_top(stack)->call->callee->switches_stacks);
}

void stack_clear(struct stack *stack);

/* Starts the totals of the frames, or with NULL stops them. One stack at a time has a clock. */
void stack_set_clock(struct stack *stack, const uint64_t *clock);

/* `callee` is any location in the function that runs in the new frame. */
void stack_push(struct stack *stack, struct call_site *site, location_t callee);
void stack_pop_to(struct stack *stack, size_t depth);

/* The top frame goes on at `location`, perhaps in another function. */
void stack_move(struct stack *stack, location_t location);

/* False, with the stack as it was, if only a look ahead can tell. `from` is the event's block. */
bool stack_follow(struct stack *stack, const struct stack_event *event, const struct block *from);

enum joining {
	JOINED,
	JOIN_UNWINDS, /* untraced code has come back into the middle of some function */
	JOIN_LOST,
};

/* Not for a thread's first segment. */
enum joining stack_join(struct stack *stack, const struct segment *segment);
void stack_stop(struct stack *stack, const struct segment *segment);

bool stack_follows_system_call(const struct stack *stack, const struct segment *segment);

/* Notes a gap that nothing explains. */
void stack_note_gap(struct stack *stack);

/* Unwinds to the innermost frame that an exception would land in at `target`, if there is one. */
bool stack_catch(struct stack *stack, location_t target);
