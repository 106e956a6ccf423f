#include "decoder/stacks/recovery.h"

/* A stack that runs ahead, and the frames that it has found missing, innermost first. */
struct scout {
	struct stack stack, found;
};

static bool add_missing_frame(struct scout *scout, const struct run *run, location_t back)
{
	bool is_call = run->exit == FLOW_RETURN;
	location_t site = is_call ? functions_call_before(scout->stack.functions, back,
							  run_last_block(run)->isa)
				  : back;
	if (site == NOWHERE)
		return false;
	stack_push(&scout->found,
		   (struct stack_frame){back, .call_size = back - site,
					.kind = is_call ? FRAME_CALL : FRAME_INTERRUPT});
	return true;
}

/* False where an unknown number of frames goes at once, since no later return tells of these. */
static bool scout_run(struct scout *scout, const struct run *run, location_t target)
{
	struct stack *stack = &scout->stack;
	stack_follow_calls(stack, run);
	bool leaves_bottom = !stack->depth && run->exit >= FLOW_RETURN;
	return leaves_bottom ? add_missing_frame(scout, run, target)
			     : stack_follow_exit(stack, run, target);
}

static bool scout_passage(struct scout *scout, const struct run *passage, size_t run)
{
	for (; run < passage->run_count; run++)
		if (!scout_run(scout, passage->runs[run], passage->runs[run + 1]->start))
			return false;
	return true;
}

static bool scout_stint(struct scout *scout, const struct stint *stint, size_t step, size_t run)
{
	const struct run *const *steps = stint->steps;
	size_t last = stint->segment.step_count - 1;
	for (; step < last; step++, run = 0)
		if (!(steps[step]->run_count
			      ? scout_passage(scout, steps[step], run)
			      : scout_run(scout, steps[step], steps[step + 1]->start)))
			return false;
	stack_follow_calls(&scout->stack, steps[last]);
	stack_stop(&scout->stack, &stint->segment, steps);
	return true;
}

void stack_recover(struct stack *stack, const struct stint *stints, size_t count, size_t step,
		   size_t run)
{
	struct scout scout = {.stack = {.lacks_root = true, .functions = stack->functions}};
	bool goes_on = scout_stint(&scout, stints, step, run);
	for (size_t i = 1; goes_on && i < count; i++)
		goes_on = stack_join(&scout.stack, stints[i].join, stints[i].steps[0]->start) &&
			  scout_stint(&scout, &stints[i], 0, 0);
	stack_restart(stack);
	while (scout.found.depth)
		stack_enter(stack, scout.found.frames[--scout.found.depth]);
	stack_clear(&scout.stack);
	stack_clear(&scout.found);
}
