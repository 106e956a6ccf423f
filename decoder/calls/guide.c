#include "decoder/calls/guide.h"

#include <inttypes.h>

#include "core/base/error.h"
#include "decoder/calls/fibers.h"
#include "decoder/stacks/threads.h"

struct followed_thread {
	struct open_calls open;
	struct moment stop; /* of its latest segment */
	bool has_run;
	bool was_selected; /* there */
	uint32_t switches; /* as its stack last had them */
};

struct call_follower {
	struct guide guide;
	struct call_counter counter;
	const struct excerpt *excerpt;
	struct profile *profile;
	GArray *threads;    /* of struct followed_thread, by task */
	GHashTable *fibers; /* their lists, by process */
	enum trace_clock clock;
	bool has_stamps, has_begun;
	uint64_t first_time, last_time;
	uint64_t selected;

	/* Of the segment that is being played. */
	struct replay *replay;
	struct stack *stack;
	struct followed_thread *thread;
	struct pace pace;
	uint64_t position;	/* the instructions so far, in all threads */
	struct moment since;	/* the start of the interval that is not yet spent */
	uint64_t cycles_before; /* that start */
	bool is_selected;	/* that interval */
};

static struct moment now(const struct call_follower *follower)
{
	uint64_t time = follower->clock != CLOCK_NONE
				? slope_at(&follower->pace.time, follower->position)
				: 0;
	return (struct moment){follower->position, time};
}

static bool has_reached(const struct call_follower *follower, struct bound bound)
{
	if (bound.kind == BOUND_INSTRUCTIONS)
		return follower->position >= bound.value;
	uint64_t origin = bound.kind == BOUND_ELAPSED ? follower->first_time : 0;
	return now(follower).time >= origin + bound.value;
}

/* Whether the block that starts now counts. */
static bool selects(const struct call_follower *follower)
{
	const struct excerpt *excerpt = follower->excerpt;
	return follower->counter.is_in_scope &&
	       (!excerpt->within || open_calls_are_within(&follower->thread->open)) &&
	       (!excerpt->from.kind || has_reached(follower, excerpt->from)) &&
	       (!excerpt->to.kind || !has_reached(follower, excerpt->to));
}

static void end_interval(struct call_follower *follower)
{
	if (follower->position == follower->since.instructions)
		return;
	uint64_t cycles = slope_at(&follower->pace.cycles, follower->position);
	struct interval interval = {follower->since, now(follower),
				    cycles - follower->cycles_before, 0};
	interval.nanoseconds = interval.end.time - interval.start.time;
	if (follower->is_selected) {
		open_calls_spend(&follower->thread->open, &follower->counter, &interval);
		follower->selected += interval.end.instructions - interval.start.instructions;
	} else {
		open_calls_cut(&follower->thread->open, CUT_SELECTION);
	}
	follower->since = interval.end;
	follower->cycles_before = cycles;
}

static void follow_switch(struct call_follower *follower, location_t target)
{
	struct stack *stack = follower->stack;
	GArray *fibers = g_hash_table_lookup(follower->fibers, stack->process);
	if (!fibers)
		g_hash_table_insert(follower->fibers, stack->process, fibers = fibers_new());
	follower->thread->switches = stack->switches;
	fibers_switch(fibers, &follower->thread->open, &follower->counter, stack, target);
}

static bool leads_to_entry(const struct stack *stack, const struct stack_event *event)
{
	if (event->kind == EVENT_CALL || event->kind == EVENT_TAIL_CALL)
		return true;
	return event->kind != EVENT_MOVE &&
	       call_graph_is_entry(stack->effects->graph, event->target);
}

/* Returns whether the event has entered a function. */
static bool follow_event(struct call_follower *follower, struct trace_position at)
{
	struct stack *stack = follower->stack;
	const struct stack_event *event = at.event;
	end_interval(follower);
	struct stack_shift shift = {.is_return = event->kind == EVENT_RETURN};
	/* A plain return is the commonest event, and can follow a call that never returns. */
	shift.is_entry = !frame_returns(stack_top(stack), event) && leads_to_entry(stack, event);
	stack->counts_calls = follower->is_selected;
	thread_stacks_follow(stack, at);
	if (G_UNLIKELY(stack->switches != follower->thread->switches))
		follow_switch(follower, event->target);
	return open_calls_follow(&follower->thread->open, &follower->counter, stack, shift);
}

/* Where every instruction counts. */
static void play_run(struct call_follower *follower, struct trace_position at)
{
	const struct effect *effect = at.effect;
	uint64_t start = follower->position;
	for (; at.event < effect->events + effect->event_count; at.event++) {
		follower->position = start + at.event->at;
		follow_event(follower, at);
	}
	follower->position = start + effect->instructions;
}

static struct duration duration_since(const struct call_follower *follower, uint64_t start)
{
	const struct pace *pace = &follower->pace;
	uint64_t time = follower->clock == CLOCK_MEASURED
				? slope_rise(&pace->time, start, follower->position)
				: 0;
	return (struct duration){slope_rise(&pace->cycles, start, follower->position),
				 time << TIME_FRACTION_BITS};
}

static void play_blocks(struct call_follower *follower, struct trace_position at)
{
	const struct run_details *run = at.effect->run;
	const struct stack_event *end = at.effect->events + at.effect->event_count;
	for (size_t i = 0; i < run->edge_count; i++) {
		uint64_t start = follower->position;
		bool is_selected = selects(follower);
		if (is_selected != follower->is_selected)
			end_interval(follower);
		follower->is_selected = is_selected;
		follower->position +=
			block_of(follower->stack->effects->blocks, run->edges[i])->instructions;
		if (is_selected)
			replay_count_block(follower->replay, run, i,
					   duration_since(follower, start));
		for (; at.event < end && at.event->block == i; at.event++)
			if (follow_event(follower, at) && !is_selected && selects(follower))
				replay_count_entry(follower->replay, run, i);
	}
}

static void play_steps(struct call_follower *follower, const struct segment *segment)
{
	const struct excerpt *excerpt = follower->excerpt;
	bool takes_all = excerpt_takes_all(excerpt) && follower->counter.is_in_scope;
	follower->is_selected = takes_all;
	for (size_t step = 0; step < segment->step_count; step++) {
		if (G_UNLIKELY(step == follower->pace.until))
			pace_advance(&follower->pace, follower->position);
		effects_prefetch(segment->steps + step);
		struct effect *effect = effects_of(follower->stack->effects, segment, step);
		struct trace_position at = {segment, step, effect, effect->events};
		if (takes_all) {
			replay_count_run(follower->replay, effect);
			play_run(follower, at);
		} else if (effect->event_count || follower->is_selected || !excerpt->within ||
			   open_calls_are_within(&follower->thread->open)) {
			play_blocks(follower, at);
		} else {
			follower->position += effect->instructions;
		}
	}
	end_interval(follower);
}

/* The stack has been brought to the segment's start, and still says how the last one stopped. */
static void join(struct call_follower *follower, const struct segment *segment)
{
	struct followed_thread *thread = follower->thread;
	struct stack *stack = follower->stack;
	bool is_lost = !stack->frames[0].is_followed;
	bool has_gap = segment->join == JOIN_GAP && (is_lost || stack->stop != STOP_EXCEPTION);
	if (has_gap && !is_lost)
		open_calls_cut(&thread->open, CUT_UNTRACED);
	struct stack_shift shift = {
		.is_entry = call_graph_is_entry(stack->effects->graph, segment->start)};
	open_calls_follow(&thread->open, &follower->counter, stack, shift);
	if (has_gap && follower->counter.log && (thread->was_selected || selects(follower)))
		call_log_add_gap(follower->counter.log,
				 (struct logged_gap){thread->stop, follower->since,
						     thread->open.thread, is_lost});
}

static void note_times(struct call_follower *follower, const struct segment *segment)
{
	struct call_log *log = follower->counter.log;
	if (!follower->has_begun)
		follower->first_time = follower->since.time;
	follower->has_begun = true;
	follower->has_stamps |= segment->stamp_count > 0;
	if (log)
		log->has_cycles |= segment->tick_count > 0;
}

static void play(struct guide *guide, struct replay *replay, struct stack *stack,
		 const struct segment *segment, bool is_in_scope)
{
	struct call_follower *follower = (struct call_follower *)guide;
	const struct task *task = segment->task;
	if (task->index >= follower->threads->len)
		g_array_set_size(follower->threads, task->index + 1);
	struct followed_thread *thread = follower->thread =
		&g_array_index(follower->threads, struct followed_thread, task->index);
	uint64_t start = follower->position;
	follower->replay = replay;
	follower->stack = stack;
	follower->counter.is_in_scope = is_in_scope;
	pace_begin(&follower->pace, segment, start);
	follower->since = now(follower);
	follower->cycles_before = 0;
	note_times(follower, segment);
	if (!thread->has_run && follower->counter.log) {
		thread->open.thread = follower->profile->threads->len;
		profile_add_thread(follower->profile, MAX(task->pid, -1), MAX(task->tid, -1),
				   task->name);
	}
	thread->has_run = true;
	join(follower, segment);
	play_steps(follower, segment);
	if (!is_in_scope)
		follower->position = start;
	thread->stop = (struct moment){follower->position, follower->since.time};
	thread->was_selected = follower->is_selected;
	follower->last_time = MAX(follower->last_time, thread->stop.time);
}

static void warn_of_span(const struct call_follower *follower, GPtrArray *warnings)
{
	const uint64_t second = 1000000000;
	uint64_t first = follower->first_time, last = follower->last_time;
	g_autofree char *times =
		follower->clock != CLOCK_NONE
			? g_strdup_printf(", from second %" PRIu64 ".%09" PRIu64 " to %" PRIu64
					  ".%09" PRIu64 "; a time with a unit, such as 5ms, counts "
					  "from its start",
					  first / second, first % second, last / second,
					  last % second)
			: g_strdup("");
	warn(warnings, "--time selects %s of the trace, which has %" PRIu64 " instructions%s",
	     follower->selected ? "all" : "none", follower->position, times);
}

static void warn_of_excerpt(const struct call_follower *follower, GPtrArray *warnings)
{
	const struct excerpt *excerpt = follower->excerpt;
	const struct call_counter *counter = &follower->counter;
	if (counter->within && counter->within < excerpt->call)
		warn(warnings, "the last call of %s is number %" PRIu64, excerpt->within,
		     counter->within);
	if (counter->chosen_cuts & ~(CUT_SELECTION | CUT_UNTRACED))
		warn(warnings,
		     "the trace does not follow call %" PRIu64 " of %s to its return, so this is "
		     "only the first part of it",
		     excerpt->call, excerpt->within);
	if (excerpt->time && follower->position &&
	    (follower->selected == follower->position || (!follower->selected && !excerpt->within)))
		warn_of_span(follower, warnings);
}

static void finish(struct guide *guide)
{
	struct call_follower *follower = (struct call_follower *)guide;
	struct call_counter *counter = &follower->counter;
	ARRAY_FOREACH(struct followed_thread, thread, follower->threads) {
		open_calls_end(&thread->open, counter, 0, CUT_END);
		g_free(thread->open.calls);
	}
	GHashTableIter processes;
	g_hash_table_iter_init(&processes, follower->fibers);
	for (void *fibers; g_hash_table_iter_next(&processes, NULL, &fibers);)
		fibers_finish(fibers, counter, CUT_END);
	if (counter->log) {
		counter->log->clock = follower->has_stamps ? follower->clock : CLOCK_NONE;
		call_log_finish(counter->log);
	}
	warn_of_excerpt(follower, counter->options->warnings);
	g_hash_table_unref(follower->fibers);
	g_array_unref(follower->threads);
	g_free(follower);
}

struct guide *calls_guide_new(const struct machine *machine, const struct decode_options *options,
			      enum trace_clock clock, struct profile *profile)
{
	struct call_follower *follower = g_new(struct call_follower, 1);
	*follower = (struct call_follower){
		.guide = {play, finish},
		.counter = {machine, options, .log = options->log,
			    .is_timeline = options->log && options->log->is_timeline},
		.excerpt = &options->excerpt,
		.profile = profile,
		.threads = ARRAY_OF(struct followed_thread),
		.fibers = g_hash_table_new(NULL, NULL),
		.clock = clock,
	};
	return &follower->guide;
}
