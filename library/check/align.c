/*
 * A profile by lines has no checksum, and a line that is missing from a binary proves nothing, as
 * the optimizer removes other lines in each build. An edit shows otherwise: all later lines, with
 * their calls, loops and discriminators, fit better at another offset.
 *
 * So each line of the profile is given a shift, by Viterbi's algorithm. Every disagreement with the
 * binary has a cost, and so has every change of the shift. On the cheapest path, the lines with a
 * shift of 0 still match. The rarer a disagreement is between two builds of the same source, the
 * more it costs. Where an edit could lie in several places, the earliest is taken.
 */
#include "library/check/align.h"

enum {
	COST_OF_EDIT = 9,
	COST_OF_REWRITTEN_LINE = 3,
	COST_OF_MISSING_LINE = 4,
	COST_OF_MISSING_CALL = 4,
	COST_OF_EXTRA_LINE = 2,
	COST_OF_DISCRIMINATOR = 2,
	COST_OF_LEAVING_LOOP = 5,
	COST_OF_JOINING_LOOP = 2,
	COST_OF_LATER_RETURN = 10,
	COST_OF_LATER_END = 5,
	COST_OF_EARLIER_END = 3,
};

enum {
	MAX_SHIFT = 32,
	UNMOVED = MAX_SHIFT, /* the states before this move up, and those after it down */
	WITH_THE_END = 2 * MAX_SHIFT + 1, /* as far as the function's last line */
	REWRITTEN,			  /* the line is gone */
	STATE_COUNT,

	MAX_GAP = 1000,	 /* what follows a longer one is line 0, or from another file */
	LOOP_FACTOR = 4, /* a line that runs this much more often than the first is in a loop */
	FILLED_RUN = 6,
	MAX_CALLEES = 4, /* that are compared for one line */
};

struct alignment {
	struct outlines *outlines;
	const struct source_function *function;
	const uint32_t *lines;
	size_t count;
	double entries, busiest; /* the weights of the first line and of the heaviest */
	bool is_complete;	 /* any line that only the binary has is suspect */
};

static struct outline_lines_entry *line_in(const struct outline *outline,
					   const struct alignment *alignment, uint32_t line)
{
	return outline_lines_find(&outline->lines, alignment->function->index, line);
}

/* Returns one of the callees that `moved`, in the binary, no longer calls; or NULL. */
static struct source_function *missing_callee(const struct alignment *alignment,
					      const struct outline_lines_entry *line,
					      const struct outline_lines_entry *moved)
{
	if (moved && moved->calls_indirectly)
		return NULL;
	size_t left = MAX_CALLEES;
	for (const GSList *callee = line->callees; callee && left--; callee = callee->next)
		if (!moved || !outline_has_call(&alignment->outlines->binary, alignment->function,
						moved->line, callee->data))
			return callee->data;
	return NULL;
}

static bool is_extra(const struct alignment *alignment, uint32_t line, uint32_t shift)
{
	const struct outline_lines_entry *moved =
		line_in(&alignment->outlines->binary, alignment, line + shift);
	return moved && moved->has_code && !line_in(&alignment->outlines->profile, alignment, line);
}

/* Shifts wrap around, so that one below 0 finds no line. */
static uint32_t shift_of(const struct alignment *alignment, size_t state)
{
	return state == WITH_THE_END
		       ? alignment->function->last_line - alignment->lines[alignment->count - 1]
		       : (uint32_t)state - UNMOVED;
}

static unsigned discriminator_cost(const struct alignment *alignment, uint32_t old, uint32_t new)
{
	const struct outlines *outlines = alignment->outlines;
	if (!outlines->profile.has_discriminators || !outlines->binary.has_discriminators)
		return 0;
	bool disagree = old ? !(old & new) : new && alignment->is_complete;
	return disagree ? COST_OF_DISCRIMINATOR : 0;
}

/* Only a copy that is not inlined has code on the line where it returns. */
static unsigned end_cost(const struct alignment *alignment, uint32_t end)
{
	const struct source_function *function = alignment->function;
	if (end < function->last_line)
		return function->had_return ? COST_OF_LATER_RETURN : COST_OF_LATER_END;
	return end > function->last_line && !alignment->outlines->is_gcc && function->has_return
		       ? COST_OF_EARLIER_END
		       : 0;
}

/*
 * A profile for an older GCC fills the lines after those of a loop with one small count, whether or
 * not they have code. That makes a long run of consecutive lines.
 */
static bool may_be_filled(const struct alignment *alignment, size_t index,
			  const struct outline_lines_entry *line)
{
	if (!alignment->outlines->is_gcc || line->callees || !line->weight)
		return false;
	const uint32_t *lines = alignment->lines;
	bool is_in_run = false;
	for (size_t first = index - MIN(index, FILLED_RUN - 1);
	     first <= index && first + FILLED_RUN <= alignment->count; first++)
		is_in_run |= lines[first + FILLED_RUN - 1] - lines[first] == FILLED_RUN - 1;
	const struct outline_lines_entry *above =
		line_in(&alignment->outlines->profile, alignment, line->line - 1);
	return is_in_run && (line->weight * LOOP_FACTOR <= alignment->busiest || !above ||
			     above->weight >= line->weight);
}

static unsigned loop_cost(const struct alignment *alignment, const struct outline_lines_entry *line,
			  const struct outline_lines_entry *moved)
{
	double repeated = LOOP_FACTOR * alignment->entries;
	if (!alignment->function->has_loop || alignment->busiest <= repeated || !alignment->entries)
		return 0;
	if (line->weight > repeated)
		return moved->is_in_loop ? 0 : COST_OF_LEAVING_LOOP;
	return moved->is_in_loop && line->weight == alignment->entries ? COST_OF_JOINING_LOOP : 0;
}

static unsigned cost_of(const struct alignment *alignment, size_t index, size_t state)
{
	if (state == REWRITTEN)
		return COST_OF_REWRITTEN_LINE;
	uint32_t offset = alignment->lines[index], shift = shift_of(alignment, state);
	const struct outline_lines_entry *line =
		line_in(&alignment->outlines->profile, alignment, offset);
	const struct outline_lines_entry *moved =
		line_in(&alignment->outlines->binary, alignment, offset + shift);
	unsigned cost = moved					? loop_cost(alignment, line, moved)
			: may_be_filled(alignment, index, line) ? 0
								: COST_OF_MISSING_LINE;
	if (moved && moved->has_code)
		cost += discriminator_cost(alignment, line->discriminators, moved->discriminators);
	if (missing_callee(alignment, line, moved))
		cost += COST_OF_MISSING_CALL;
	if (!alignment->is_complete)
		return cost;
	/* A profile for GCC leaves out the lines whose blocks GCC had better infer. */
	if (!alignment->outlines->is_gcc && is_extra(alignment, offset + 1, shift))
		cost += COST_OF_EXTRA_LINE;
	if (index + 1 == alignment->count)
		cost += end_cost(alignment, offset + shift);
	return cost;
}

static size_t cheapest(const uint64_t *costs)
{
	size_t best = UNMOVED;
	for (size_t state = 0; state < STATE_COUNT; state++)
		best = costs[state] < costs[best] ? state : best;
	return best;
}

/* Fills in, for each line and each of its states, the state of the line before. Returns the last.
 */
static size_t find_path(const struct alignment *alignment, uint8_t (*before)[STATE_COUNT])
{
	uint64_t costs[STATE_COUNT];
	for (size_t state = 0; state < STATE_COUNT; state++)
		costs[state] = state == UNMOVED ? 0 : COST_OF_EDIT;
	for (size_t index = 0; index < alignment->count; index++) {
		size_t best = cheapest(costs);
		uint64_t after_edit = costs[best] + COST_OF_EDIT;
		for (size_t state = 0; state < STATE_COUNT; state++) {
			before[index][state] = costs[state] <= after_edit ? state : best;
			costs[state] =
				MIN(costs[state], after_edit) + cost_of(alignment, index, state);
		}
	}
	return cheapest(costs);
}

/* Whether the line has stayed in its place, but now calls something in place of an old callee. */
static bool find_replaced_call(const struct alignment *alignment,
			       const struct outline_lines_entry *line)
{
	const struct outline_lines_entry *now =
		line_in(&alignment->outlines->binary, alignment, line->line);
	struct source_function *old = now ? missing_callee(alignment, line, now) : NULL;
	if (!old || alignment->function->has_namesakes)
		return false;
	bool has_new = now->calls_unprofiled;
	for (const GSList *callee = now->callees; callee && !has_new; callee = callee->next)
		has_new |= !outline_has_call(&alignment->outlines->profile, alignment->function,
					     line->line, callee->data);
	old->is_replaced |= has_new;
	/* If the callee is absent, it is what changed. */
	return has_new && old->is_present && !may_leave_no_code(old);
}

void align_function(struct outlines *outlines, const struct source_function *function)
{
	const uint32_t *lines = (const uint32_t *)function->lines->data;
	struct alignment alignment = {outlines, function, lines,
				      .is_complete =
					      outlines->is_complete && !function->has_namesakes};
	for (uint32_t previous = 0; alignment.count < function->lines->len &&
				    lines[alignment.count] - previous <= MAX_GAP;)
		previous = lines[alignment.count++];
	for (size_t index = alignment.count; index--;) {
		double weight = line_in(&outlines->profile, &alignment, lines[index])->weight;
		alignment.entries = weight > 0 ? weight : alignment.entries;
		alignment.busiest = MAX(alignment.busiest, weight);
	}
	uint8_t(*before)[STATE_COUNT] = g_malloc_n(alignment.count, sizeof(*before));
	size_t state = find_path(&alignment, before);
	for (size_t index = alignment.count; index--; state = before[index][state]) {
		struct outline_lines_entry *line =
			line_in(&outlines->profile, &alignment, lines[index]);
		line->is_stale = state == REWRITTEN || shift_of(&alignment, state) ||
				 find_replaced_call(&alignment, line);
	}
	g_free(before);
}
