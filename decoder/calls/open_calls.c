#include "decoder/calls/open_calls.h"

enum {
	MAX_CALLERS = 128,
	MAX_TAIL_CALLS = UINT8_MAX, /* in a row */
	/* A call passes these on to its caller when it ends. */
	INHERITED_CUTS = CUT_SELECTION | CUT_UNTRACED,
};

static bool filter_takes(struct function_filter *filter, const struct machine *machine,
			 location_t start)
{
	return filter && start != NOWHERE &&
	       filter->takes(filter, modules_at(machine->modules, location_module(start)),
			     location_offset(start));
}

static unsigned marks_of(const struct call_counter *counter, struct procedure *procedure)
{
	if (G_UNLIKELY(!procedure->marks)) {
		const struct decode_options *options = counter->options;
		procedure->marks = MARK_KNOWN;
		if (filter_takes(options->logged, counter->machine, procedure->start))
			procedure->marks |= MARK_LOGGED;
		if (filter_takes(options->excerpt.filter, counter->machine, procedure->start))
			procedure->marks |= MARK_WITHIN;
	}
	return procedure->marks & ~MARK_KNOWN;
}

static GArray *list_callers(const struct open_call *first, const struct open_call *call)
{
	GArray *callers = ARRAY_OF(location_t);
	for (; callers->len < MAX_CALLERS; call--) {
		bool lacks_name = call > first && call[-1].procedure->start == NOWHERE;
		if (call->follows_gap && !lacks_name)
			g_array_set_size(callers, callers->len + 1);
		if (call == first)
			break;
		g_array_append_val(callers, call[-1].procedure->start);
	}
	return callers;
}

static void log_call(const struct open_calls *open, struct call_log *log,
		     const struct open_call *call, unsigned cuts)
{
	struct logged_call logged = {
		.function = call->procedure->start,
		.number = call->number,
		.costs[MEASURE_ELAPSED] = open->last.time - call->start.time,
		.start = call->start,
		.end = open->last,
		.thread = open->thread,
		.depth = call - open->calls,
		.cuts = cuts,
	};
	for (int measure = 0; measure < MEASURE_ELAPSED; measure++)
		logged.costs[measure] = open->spent[measure] - call->spent[measure];
	if (!call_log_count(log, &logged, call == open->calls || !(call[-1].inside & MARK_LOGGED)))
		return;
	logged.callers = log->is_timeline ? NULL : list_callers(open->calls, call);
	call_log_keep(log, &logged);
}

static void end_top(struct open_calls *open, struct call_counter *counter, unsigned cuts)
{
	const struct open_call *call = &open->calls[--open->count];
	cuts |= call->cuts;
	if (open->started > open->count && call->marks & MARK_LOGGED)
		log_call(open, counter->log, call, cuts);
	if (call->is_chosen)
		counter->chosen_cuts = cuts;
	open->started = MIN(open->started, open->count);
	open_calls_cut(open, cuts & INHERITED_CUTS);
}

void open_calls_end(struct open_calls *open, struct call_counter *counter, size_t frame,
		    unsigned cuts)
{
	while (open->count && open->calls[open->count - 1].frame >= frame)
		end_top(open, counter, cuts);
}

void open_calls_pause(struct open_calls *open, struct call_counter *counter)
{
	if (!counter->is_timeline)
		return;
	for (struct open_call *call = open->calls; open->started; call++, open->started--) {
		call->cuts |= CUT_SWITCH;
		if (call->marks & MARK_LOGGED)
			log_call(open, counter->log, call, call->cuts);
	}
}

static void number_call(struct call_counter *counter, struct open_call *call, bool is_entered)
{
	uint64_t chosen = counter->options->excerpt.call;
	bool has_number = is_entered && counter->is_in_scope;
	if (!has_number)
		call->cuts = CUT_ENTRY;
	if (has_number && call->marks & MARK_LOGGED && !counter->is_timeline)
		call->number = ++counter->logged;
	if (has_number && call->marks & MARK_WITHIN)
		call->is_chosen = ++counter->within == chosen;
	call->inside |= chosen && !call->is_chosen ? call->marks & ~MARK_WITHIN : call->marks;
}

/* `continued` has the marks for which it is no new call. */
static void begin_call(struct open_calls *open, struct call_counter *counter,
		       const struct stack *stack, size_t frame, bool is_entered, unsigned continued)
{
	if (G_UNLIKELY(open->count == open->capacity)) {
		open->capacity = MAX(2 * open->count, 16);
		open->calls = g_renew(struct open_call, open->calls, open->capacity);
	}
	const struct call *held = stack->frames[frame].call;
	const struct open_call *caller = open->count ? &open->calls[open->count - 1] : NULL;
	bool takes_over = caller && caller->frame == frame;
	struct open_call *call = &open->calls[open->count++];
	*call = (struct open_call){
		.procedure = held->callee,
		.site = held->site,
		.frame = frame,
		.marks = marks_of(counter, held->callee) & ~continued,
		.inside = caller ? caller->inside : 0,
		.tail_calls = takes_over ? caller->tail_calls + 1 : 0,
		.follows_gap = !takes_over && held->site->kind >= SITE_UNTRACED,
	};
	number_call(counter, call, is_entered);
}

/* The frame goes on in another function. An interpreter can do that without end. */
static void take_over(struct open_calls *open, struct call_counter *counter,
		      const struct stack *stack, size_t frame, bool is_entered)
{
	const struct open_call *top = open->count ? &open->calls[open->count - 1] : NULL;
	if (!top || top->frame != frame) {
		begin_call(open, counter, stack, frame, is_entered, 0);
		return;
	}
	if (top->tail_calls && !is_entered &&
	    top[-1].procedure == stack->frames[frame].call->callee) {
		end_top(open, counter, 0); /* a cold part has jumped back */
		return;
	}
	/* A jump to another function of the same name, such as its cold part, is no new call. */
	unsigned continued = marks_of(counter, top->procedure);
	if (counter->is_timeline)
		continued &= MARK_WITHIN;
	if (top->tail_calls == MAX_TAIL_CALLS)
		end_top(open, counter, CUT_TAIL_CALLS);
	begin_call(open, counter, stack, frame, is_entered, continued);
}

bool open_calls_follow(struct open_calls *open, struct call_counter *counter, struct stack *stack,
		       struct stack_shift shift)
{
	size_t kept = stack->depth, before = open->count;
	while (kept && !stack->frames[kept - 1].is_followed)
		kept--;
	/* Where frames were replaced, and not only left, it is unknown whether their calls ended.
	 */
	bool has_new = kept < stack->depth;
	open_calls_end(open, counter, kept, has_new ? CUT_GAP : 0);
	if (!has_new && shift.is_return && open->count == before && stack_top(stack)->has_returned)
		open_calls_end(open, counter, kept - 1, 0);

	const struct open_call *top = open->count ? &open->calls[open->count - 1] : NULL;
	bool has_moved = kept && (!top || top->frame != kept - 1 ||
				  top->procedure != stack->frames[kept - 1].call->callee);
	if (has_moved)
		take_over(open, counter, stack, kept - 1, shift.is_entry && !has_new);
	for (size_t frame = kept; frame < stack->depth; frame++) {
		stack->frames[frame].is_followed = true;
		begin_call(open, counter, stack, frame, shift.is_entry && frame + 1 == stack->depth,
			   0);
	}
	return shift.is_entry && (has_moved || has_new);
}

void open_calls_spend(struct open_calls *open, struct call_counter *counter,
		      const struct interval *selected)
{
	/* Timestamps of different CPUs can be a little out of step. */
	struct moment start = {selected->start.instructions,
			       MAX(selected->start.time, open->last.time)};
	for (; open->started < open->count; open->started++) {
		struct open_call *call = &open->calls[open->started];
		call->start = start;
		memcpy(call->spent, open->spent, sizeof(call->spent));
		if (counter->is_timeline)
			call->number = ++counter->logged;
	}
	open->spent[MEASURE_INSTRUCTIONS] += selected->end.instructions - start.instructions;
	open->spent[MEASURE_CYCLES] += selected->cycles;
	open->spent[MEASURE_TIME] += selected->nanoseconds;
	open->last =
		(struct moment){selected->end.instructions, MAX(selected->end.time, start.time)};
}
