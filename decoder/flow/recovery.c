#include "decoder/flow/recovery.h"

/* A stack that runs ahead, and the frames that it has found missing, innermost first. */
struct scout {
	struct stack stack, found;
};

static bool add_missing_frame(struct scout *scout, const struct run *run, location_t back)
{
	struct stack_frame frame = {back, back, .kind = FRAME_INTERRUPT};
	if (run->exit == FLOW_RETURN) {
		frame.kind = FRAME_CALL;
		frame.site = functions_call_before(scout->stack.functions, back,
						   run_last_block(run)->isa);
	}
	if (frame.site == NOWHERE)
		return false;
	stack_push(&scout->found, frame);
	return true;
}

/* False where an unknown number of frames goes at once, since no later return tells of these. */
static bool scout_stint(struct scout *scout, const struct stint *stint, size_t step)
{
	struct stack *stack = &scout->stack;
	for (size_t last = stint->segment.step_count - 1; step <= last; step++) {
		const struct run *run = stint->steps[step];
		stack_follow_calls(stack, run);
		if (step == last)
			break;
		location_t target = stint->steps[step + 1]->start;
		bool leaves_bottom = !stack->depth && run->exit >= FLOW_RETURN;
		if (!(leaves_bottom ? add_missing_frame(scout, run, target)
				    : stack_follow_exit(stack, run, target)))
			return false;
	}
	stack_stop(stack, &stint->segment, stint->steps);
	return true;
}

void stack_recover(struct stack *stack, const struct stint *stints, size_t count, size_t step)
{
	struct scout scout = {.stack = {.lacks_root = true, .functions = stack->functions}};
	bool goes_on = scout_stint(&scout, stints, step);
	for (size_t i = 1; goes_on && i < count; i++)
		goes_on = stack_join(&scout.stack, stints[i].join, stints[i].steps[0]->start) &&
			  scout_stint(&scout, &stints[i], 0);
	stack_restart(stack);
	while (scout.found.depth)
		stack_enter(stack, scout.found.frames[--scout.found.depth]);
	stack_clear(&scout.stack);
	stack_clear(&scout.found);
}
