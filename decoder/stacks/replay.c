#include "decoder/stacks/replay.h"

#include "decoder/stacks/sample.h"
#include "decoder/stacks/threads.h"

enum {
	/* For each stack of the budget: a stack of names has several contexts and many blocks. */
	CONTEXTS_PER_STACK = 2,
	ROWS_PER_STACK = 16,
	MAX_COMPILER_CONTEXTS = 2 << 20,
	MAX_UNSETTLED = 1000000, /* a large program passes the budget before these are spread */
	MIN_SAMPLE_SIZE = 1 << 16,
	MIN_INSTRUCTIONS_PER_BYTE = 4, /* of trace, as a rule */
};

struct replay {
	struct sink sink;
	const struct machine *machine;
	const struct decode_options *options;
	struct profile *profile;
	struct guide *guide; /* or NULL */
	struct thread_stacks stacks;
	GHashTable *selected; /* the processes that have a thread in scope, by their `spaces` */
	GArray *roots;	      /* by task: its root in the profile plus 1, or 0 */

	struct stack *running;
	uint64_t clock; /* the instructions that have been counted */
	uint32_t root;	/* under which they count now */
	struct pace pace;

	GPtrArray *stores;    /* whose effects have counts */
	struct counts counts; /* of the others */
	struct edge_durations durations;
	struct target_counts entries; /* see replay_count_entry */
	struct stack_sample sample;
	struct context_counts exact;
	bool is_sampled;      /* the exact counts have passed the budget */
	bool counts_contexts; /* the exact counts are still kept */
};

/* Beyond the budget, exact counts are kept only for compilers, which have no use for threads. */
static owner_t current_owner(const struct replay *replay)
{
	return owner_of(replay->is_sampled ? 0 : replay->root, stack_top(replay->running)->context);
}

static void add_duration(struct replay *replay, edge_t edge, struct duration duration)
{
	if (duration.cycles || duration.time)
		duration_add(&edge_durations_get(&replay->durations, edge)->duration, duration);
}

/* For a run whose blocks each have to be seen with their stack. */
static void play_blocks(struct replay *replay, const struct segment *segment, size_t step)
{
	struct effect *effect = effects_of(&replay->stacks.effects, segment, step);
	struct trace_position at = {segment, step, effect, effect->events};
	const struct slope *cycles = &replay->pace.cycles;
	uint64_t time_each = pace_time_each(&replay->pace);
	effect->count++;
	effect->time_each += time_each;
	const struct run_details *run = at.effect->run;
	const struct stack_event *end = at.effect->events + at.effect->event_count;
	bool counts_blocks = replay->counts_contexts &&
			     (cycles->rate || effect_switches(&replay->stacks.effects, at.effect));
	if (replay->counts_contexts && !counts_blocks)
		context_counts_add_run(&replay->exact, at.effect, current_owner(replay), time_each);
	uint64_t start = replay->clock, clock = start;
	for (size_t i = 0; i < run->edge_count; i++) {
		uint64_t size = block_of(replay->counts.blocks, run->edges[i])->instructions;
		struct duration duration = {cycles->rate ? slope_rise(cycles, clock, clock + size)
							 : 0,
					    time_each * size};
		add_duration(replay, run->edges[i], (struct duration){duration.cycles, 0});
		if (counts_blocks)
			context_counts_add_block(&replay->exact, run, i, current_owner(replay), 1,
						 duration);
		if (stack_sample_wants(&replay->sample, run->edges[i], clock + size))
			stack_sample_visit(&replay->sample, replay->running, replay->root,
					   run->edges[i], clock, duration);
		clock += size;
		for (; at.event < end && at.event->block == i; at.event++) {
			replay->clock = start + at.event->at;
			thread_stacks_follow(replay->running, at);
		}
	}
	replay->clock = clock;
}

void replay_count_run(struct replay *replay, struct effect *effect)
{
	effect->count++;
	replay->clock += effect->instructions;
}

void replay_count_block(struct replay *replay, const struct run_details *run, size_t index,
			struct duration duration)
{
	edge_t edge = run->edges[index];
	uint64_t start = replay->clock;
	replay->clock += block_of(replay->counts.blocks, edge)->instructions;
	counts_add_block(&replay->counts, run, index);
	if (!replay->options->stacks)
		return;
	add_duration(replay, edge, duration);
	if (replay->counts_contexts)
		context_counts_add_block(&replay->exact, run, index, current_owner(replay), 1,
					 duration);
	if (stack_sample_wants(&replay->sample, edge, replay->clock))
		stack_sample_visit(&replay->sample, replay->running, replay->root, edge, start,
				   duration);
}

void replay_count_entry(struct replay *replay, const struct run_details *run, size_t index)
{
	edge_t edge = run->edges[index];
	location_t target = run_target(run, replay->counts.blocks, index);
	const struct stack_frame *top = stack_top(replay->running);
	top->call->count++;
	target_counts_get(&replay->entries, edge, target)->count++;
	const struct stack_frame *from =
		top - edge_calls(edge, block_of(replay->counts.blocks, edge));
	if (replay->counts_contexts)
		context_counts_add_entry(&replay->exact, edge, target,
					 owner_of(current_owner(replay) >> 32, from->context), 1);
}

/* Whether the fast loop cannot take the run. The answer can change only when another function is
 * found to switch stacks. */
static bool needs_blocks(struct replay *replay, struct effect *effect)
{
	uint32_t revision = replay->stacks.graph.switchers + 1;
	bool is_checked = effect->checked == revision;
	if (!is_checked && effect_switches(&replay->stacks.effects, effect))
		return true;
	effect->checked = revision;
	return replay->sample.due < replay->clock + effect->instructions ||
	       (!is_checked && !stack_sample_has_seen(&replay->sample, effect->run));
}

/* Takes calls, tail calls and plain returns. Returns the first event that is none of them. */
G_ALWAYS_INLINE static inline const struct stack_event *
take_events(struct replay *replay, const struct effect *effect, uint64_t clock,
	    struct stack_frame **top, const struct stack_frame *last, struct contexts *contexts)
{
	const struct stack_event *event = effect->events, *end = event + effect->event_count;
	for (; event < end; event++) {
		uint64_t now = clock + event->at;
		if (event->kind == EVENT_CALL && G_LIKELY(*top != last)) {
			event->call->count++;
			frame_push((*top)++, event->call, contexts);
			frame_open(*top, now);
		} else if (G_LIKELY(frame_returns(*top, event))) {
			frame_close((*top)--, now);
		} else if (event->kind == EVENT_TAIL_CALL) {
			frame_close(*top, now);
			(*top)->call = call_graph_tail_call(&replay->stacks.graph, (*top)->call,
							    (*top)->opening != OPENS_CALLEE,
							    event->target);
			(*top)->call->count++;
			frame_open(*top, now);
		} else {
			return event;
		}
	}
	return NULL;
}

/*
 * The fast loop, which stops at the first step or event that is not plain. `contexts` is a
 * constant: those of the exact counts, or NULL if none are kept.
 */
G_ALWAYS_INLINE static inline void take_steps(struct replay *replay, struct trace_position *at,
					      struct contexts *contexts)
{
	struct stack *stack = replay->running;
	struct stack_frame *top = stack_top(stack), *last = &stack->frames[stack->capacity - 1];
	struct run *const *steps = at->segment->steps, *const *step = steps + at->step,
			  *const *end = steps + replay->pace.until;
	uint64_t clock = replay->clock, due = replay->sample.due;
	uint64_t time_each = pace_time_each(&replay->pace);
	uint32_t revision = replay->stacks.graph.switchers + 1;
	owner_t root = current_owner(replay) >> 32 << 32;
	for (at->event = NULL; step < end; step++) {
		effects_prefetch(step);
		struct effect *effect = (*step)->note;
		if (G_UNLIKELY(!effect || effect->checked != revision ||
			       due < clock + effect->instructions))
			break;
		effect->count++;
		effect->time_each += time_each;
		if (contexts)
			context_counts_add_run(&replay->exact, effect, root | top->context,
					       time_each);
		const struct stack_event *event =
			take_events(replay, effect, clock, &top, last, contexts);
		if (G_UNLIKELY(event)) {
			at->event = event;
			break;
		}
		clock += effect->instructions;
	}
	at->step = step - steps;
	stack->depth = top + 1 - stack->frames;
	replay->clock = clock;
}

static void play_rest_of_run(struct replay *replay, struct trace_position at)
{
	uint64_t start = replay->clock;
	for (; at.event < at.effect->events + at.effect->event_count; at.event++) {
		replay->clock = start + at.event->at;
		thread_stacks_follow(replay->running, at);
	}
	replay->clock = start + at.effect->instructions;
}

/* Up to where the pace changes. */
static void play_steps(struct replay *replay, struct trace_position at)
{
	for (;;) {
		if (replay->counts_contexts)
			take_steps(replay, &at, &replay->exact.rows.contexts);
		else
			take_steps(replay, &at, NULL);
		if (at.step == replay->pace.until)
			return;
		struct effect *effect = effects_of(&replay->stacks.effects, at.segment, at.step);
		at.effect = effect;
		if (at.event)
			play_rest_of_run(replay, at);
		else if (needs_blocks(replay, effect))
			play_blocks(replay, at.segment, at.step);
		else
			continue;
		at.step++;
	}
}

static void play(struct replay *replay, const struct segment *segment)
{
	struct pace *pace = &replay->pace;
	pace_begin(pace, segment, replay->clock);
	for (size_t step = 0;; pace_advance(pace, replay->clock)) {
		for (; pace->cycles.rate && step < pace->until; step++)
			play_blocks(replay, segment, step);
		play_steps(replay, (struct trace_position){segment, .step = step});
		step = pace->until;
		if (step == segment->step_count)
			return;
	}
}

static void run_stack(struct replay *replay, struct stack *stack, bool is_counted)
{
	if (replay->running != stack && replay->running)
		stack_set_clock(replay->running, NULL);
	if (replay->running != stack && stack)
		stack_set_clock(stack, &replay->clock);
	replay->running = stack;
	if (!stack)
		return;
	stack->contexts = replay->counts_contexts ? &replay->exact.rows.contexts : NULL;
	stack->counts_calls = is_counted;
}

static void count_effect(void *self, const struct run *run)
{
	struct replay *replay = self;
	const struct effect *effect = run->note;
	if (!effect || !effect->count)
		return;
	counts_add_run(&replay->counts, effect->run, effect->count);
	for (size_t i = 0; effect->time_each && i < effect->run->edge_count; i++) {
		edge_t edge = effect->run->edges[i];
		uint64_t size = block_of(replay->counts.blocks, edge)->instructions;
		add_duration(replay, edge, (struct duration){0, effect->time_each * size});
	}
}

/* Takes the counts of the runs that will not come again, and lets their memory go. */
static void release_stores(struct replay *replay)
{
	for (size_t i = replay->stores->len; i--;) {
		if (!run_store_is_spent(replay->stores->pdata[i]))
			continue;
		context_counts_settle(&replay->exact);
		run_store_foreach(replay->stores->pdata[i], count_effect, replay);
		run_store_unref(g_ptr_array_steal_index_fast(replay->stores, i));
	}
}

static void restart_context_counts(struct replay *replay)
{
	size_t budget = CONTEXTS_PER_STACK * replay->options->max_stacks;
	context_counts_init(&replay->exact, &replay->stacks.effects,
			    MAX(2 * budget, MAX_COMPILER_CONTEXTS));
}

/* Both sizes only grow, so the result does not depend on when they are checked. */
static void check_budget(struct replay *replay)
{
	struct context_counts *exact = &replay->exact;
	size_t stacks = replay->options->max_stacks;
	if (exact->runs.used > MAX_UNSETTLED)
		context_counts_settle(exact);
	if (replay->is_sampled || (exact->rows.contexts.nodes->len <= CONTEXTS_PER_STACK * stacks &&
				   exact->rows.blocks.used <= ROWS_PER_STACK * stacks))
		return;
	replay->is_sampled = true;
	replay->counts_contexts &= replay->options->exact_contexts;
	if (!replay->counts_contexts) {
		context_counts_clear(exact);
		restart_context_counts(replay);
	}
}

static struct thread *thread_at(const struct replay *replay, uint32_t root)
{
	return &g_array_index(replay->profile->threads, struct thread,
			      profile_context(replay->profile, root)->thread);
}

static uint32_t root_of(struct replay *replay, const struct task *task)
{
	uint32_t *root = &g_array_index(replay->roots, uint32_t, task->index);
	if (!*root)
		*root = 1 + profile_add_thread(replay->profile, MAX(task->pid, -1),
					       MAX(task->tid, -1), task->name);
	return *root - 1;
}

/* Each part of a recording can bring more of them. */
static void admit_tasks(struct replay *replay)
{
	g_array_set_size(replay->roots, replay->machine->tasks->len);
	g_clear_pointer(&replay->selected, g_hash_table_unref);
	replay->selected = scope_processes(&replay->options->scope, replay->machine);
}

/* A later part can also rename them. */
static void give_last_names(const struct replay *replay)
{
	for (size_t i = 0; i < replay->roots->len; i++) {
		const struct task *task = g_ptr_array_index(replay->machine->tasks, i);
		uint32_t root = g_array_index(replay->roots, uint32_t, i);
		if (!root)
			continue;
		struct thread *thread = thread_at(replay, root - 1);
		g_free(thread->name);
		thread->name = g_strdup(task->name);
	}
}

static void visit(struct sink *sink, const struct segment *segment)
{
	struct replay *replay = (struct replay *)sink;
	if (segment->task->index >= replay->roots->len)
		admit_tasks(replay);
	if (!g_hash_table_contains(replay->selected, segment->task->spaces))
		return;
	if (!g_ptr_array_find(replay->stores, segment->store, NULL)) {
		release_stores(replay);
		g_ptr_array_add(replay->stores, run_store_ref(segment->store));
	}
	bool is_counted = scope_takes(&replay->options->scope, segment->task, segment->cpu);
	run_stack(replay, thread_stack(&replay->stacks, segment->task),
		  is_counted && !replay->guide);
	thread_stacks_enter(&replay->stacks, segment);
	bool has_code = is_counted && instructions_in(segment->steps, MIN(segment->step_count, 2));
	bool has_root = has_code && replay->options->stacks;
	uint32_t root = has_root ? root_of(replay, segment->task) : 0;
	uint64_t start = replay->clock;
	replay->root = replay->options->threads ? root : 0;
	if (replay->guide) {
		replay->guide->play(replay->guide, replay, replay->running, segment, is_counted);
	} else if (has_code) {
		play(replay, segment);
	} else {
		/* On a CPU or in a thread that is left out, the stack is still followed. */
		thread_stacks_advance(replay->running, &(struct trace_position){.segment = segment},
				      segment->step_count, 0);
	}
	if (has_root)
		thread_at(replay, root)->instructions += replay->clock - start;
	stack_stop(replay->running, segment);
	check_budget(replay);
}

/* A function's first count is that of the branches to it, whose sources are not in an excerpt. */
static void store_flat(const struct replay *replay)
{
	counts_store(&replay->counts, replay->profile);
	TABLE_FOREACH(entry, &replay->entries) {
		struct branch_count branch = {NOWHERE, entry->target, entry->count};
		g_array_append_val(replay->profile->branches, branch);
	}
}

static void add_counts_without_callers(struct replay *replay)
{
	struct context_counts *exact = &replay->exact;
	context_counts_add_plain(exact, &replay->counts, &replay->durations);
	TABLE_FOREACH(entry, &replay->entries)
		context_counts_add_entry(exact, entry->edge, entry->target,
					 contexts_child(&exact->rows.contexts, 0, NOWHERE),
					 entry->count);
}

static void store_stacks(struct replay *replay)
{
	struct profile *profile = replay->profile;
	const struct blocks *blocks = replay->counts.blocks;
	struct context_counts *exact = &replay->exact;
	call_graph_store(&replay->stacks.graph, profile);
	if (!replay->counts_contexts)
		add_counts_without_callers(replay);
	uint32_t root = replay->is_sampled ? 0 : OWN_ROOTS;
	if (replay->options->calls)
		context_counts_store_calls(exact, profile, root);
	rows_store(&exact->rows, blocks, profile, profile->context_ranges, root);
	if (!replay->is_sampled)
		return;
	/* The note is about the stacks that people see. */
	profile->cycles_collapsed = false;
	rows_store(&replay->sample.rows, blocks, profile, profile->sampled_ranges, OWN_ROOTS);
	ARRAY_FOREACH(struct thread, thread, profile->threads)
		thread->is_sampled = true;
}

static void finish(struct sink *sink)
{
	struct replay *replay = (struct replay *)sink;
	run_stack(replay, NULL, false);
	release_stores(replay);
	g_ptr_array_unref(replay->stores);
	check_budget(replay);
	give_last_names(replay);
	replay->profile->stats.instructions += replay->clock;
	if (replay->options->flat)
		store_flat(replay);
	if (replay->options->stacks)
		store_stacks(replay);
	if (replay->guide)
		replay->guide->finish(replay->guide);
	context_counts_clear(&replay->exact);
	stack_sample_clear(&replay->sample);
	edge_durations_clear(&replay->durations);
	target_counts_clear(&replay->entries);
	counts_clear(&replay->counts);
	thread_stacks_clear(&replay->stacks);
	g_clear_pointer(&replay->selected, g_hash_table_unref);
	g_array_unref(replay->roots);
	g_free(replay);
}

static void begin(struct sink *sink, const struct blocks *blocks)
{
	struct replay *replay = (struct replay *)sink;
	thread_stacks_init(&replay->stacks, replay->machine, blocks);
	counts_init(&replay->counts, blocks);
	restart_context_counts(replay);
}

struct sink *replay_new(const struct machine *machine, const struct decode_options *options,
			uint64_t trace_size, struct guide *guide, struct profile *profile)
{
	struct replay *replay = g_new(struct replay, 1);
	*replay = (struct replay){
		.sink = {begin, visit, finish, .wants_cycles = true, .looks_ahead = true},
		.machine = machine,
		.options = options,
		.profile = profile,
		.roots = ARRAY_OF(uint32_t),
		.guide = guide,
		.stores = g_ptr_array_new(),
		.counts_contexts = options->stacks,
	};
	edge_durations_init(&replay->durations);
	target_counts_init(&replay->entries);
	uint64_t size = MAX(options->max_stacks, MIN_SAMPLE_SIZE);
	uint64_t expected = scope_takes_all(&options->scope) && !guide
				    ? trace_size * MIN_INSTRUCTIONS_PER_BYTE
				    : 0;
	stack_sample_init(&replay->sample, size, MAX(expected / size, 1));
	return &replay->sink;
}
