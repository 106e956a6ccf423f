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
	struct thread_stacks stacks;
	GHashTable *selected; /* the processes that have a thread in scope, by their `spaces` */
	GArray *roots;	      /* by task: its root in the profile plus 1, or 0 */

	struct stack *running;
	uint64_t clock; /* the instructions that have been counted */
	uint32_t root;	/* under which they count now */

	GPtrArray *stores;    /* whose effects have counts */
	struct counts counts; /* of the others */
	struct edge_cycles cycles;
	struct stack_sample sample;
	struct context_counts exact;
	bool is_sampled;      /* the exact counts have passed the budget */
	bool counts_contexts; /* the exact counts are still kept */
};

/* Cycles, and the instructions among which they are still to be shared equally. */
struct cycle_budget {
	uint64_t cycles, instructions;
};

static uint64_t take_share(struct cycle_budget *budget, const struct block *block)
{
	uint64_t share =
		(unsigned __int128)budget->cycles * block->instructions / budget->instructions;
	budget->cycles -= share;
	budget->instructions -= block->instructions;
	return share;
}

/* Beyond the budget, exact counts are kept only for compilers, which have no use for threads. */
static owner_t current_owner(const struct replay *replay)
{
	return owner_of(replay->is_sampled ? 0 : replay->root, stack_top(replay->running)->context);
}

/* For a run whose blocks each have to be seen with their stack. `budget` may be NULL. */
static void play_blocks(struct replay *replay, const struct segment *segment, size_t step,
			struct cycle_budget *budget)
{
	struct effect *effect = effects_of(&replay->stacks.effects, segment, step);
	struct trace_position at = {segment, step, effect, effect->events};
	effect->count++;
	const struct run_details *run = at.effect->run;
	const struct stack_event *end = at.effect->events + at.effect->event_count;
	bool counts_blocks = replay->counts_contexts &&
			     (budget || effect_switches(&replay->stacks.effects, at.effect));
	if (replay->counts_contexts && !counts_blocks)
		context_counts_add_run(&replay->exact, at.effect, current_owner(replay));
	uint64_t start = replay->clock, clock = start;
	for (size_t i = 0; i < run->edge_count; i++) {
		const struct block *block = block_of(replay->counts.blocks, run->edges[i]);
		uint64_t cycles = budget ? take_share(budget, block) : 0;
		if (cycles)
			edge_cycles_get(&replay->cycles, run->edges[i])->count += cycles;
		if (counts_blocks)
			context_counts_add_block(&replay->exact, run, i, current_owner(replay), 1,
						 cycles);
		if (stack_sample_wants(&replay->sample, run->edges[i], clock + block->instructions))
			stack_sample_visit(&replay->sample, replay->running, replay->root,
					   run->edges[i], clock, cycles);
		clock += block->instructions;
		for (; at.event < end && at.event->block == i; at.event++) {
			replay->clock = start + at.event->at;
			thread_stacks_follow(replay->running, at);
		}
	}
	replay->clock = clock;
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
			  *const *end = steps + at->segment->step_count;
	uint64_t clock = replay->clock, due = replay->sample.due;
	uint32_t revision = replay->stacks.graph.switchers + 1;
	owner_t root = current_owner(replay) >> 32 << 32;
	for (at->event = NULL; step < end; step++) {
		effects_prefetch(step);
		struct effect *effect = (*step)->note;
		if (G_UNLIKELY(!effect || effect->checked != revision ||
			       due < clock + effect->instructions))
			break;
		effect->count++;
		if (contexts)
			context_counts_add_run(&replay->exact, effect, root | top->context);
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

static void play_steps(struct replay *replay, struct trace_position at)
{
	for (;;) {
		if (replay->counts_contexts)
			take_steps(replay, &at, &replay->exact.rows.contexts);
		else
			take_steps(replay, &at, NULL);
		if (at.step == at.segment->step_count)
			return;
		struct effect *effect = effects_of(&replay->stacks.effects, at.segment, at.step);
		at.effect = effect;
		if (at.event)
			play_rest_of_run(replay, at);
		else if (needs_blocks(replay, effect))
			play_blocks(replay, at.segment, at.step, NULL);
		else
			continue;
		at.step++;
	}
}

static void play(struct replay *replay, const struct segment *segment)
{
	size_t step = 0;
	for (const struct tick *tick = segment->ticks; tick < segment->ticks + segment->tick_count;
	     tick++) {
		struct cycle_budget budget = {
			tick->cycles, instructions_in(segment->steps + step, tick->step - step)};
		for (; step < tick->step; step++)
			play_blocks(replay, segment, step, &budget);
	}
	play_steps(replay, (struct trace_position){segment, .step = step});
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

static void count_effect(void *counts, const struct run *run)
{
	const struct effect *effect = run->note;
	if (effect && effect->count)
		counts_add_run(counts, effect->run, effect->count);
}

/* Takes the counts of the runs that will not come again, and lets their memory go. */
static void release_stores(struct replay *replay)
{
	for (size_t i = replay->stores->len; i--;) {
		if (!run_store_is_spent(replay->stores->pdata[i]))
			continue;
		context_counts_settle(&replay->exact);
		run_store_foreach(replay->stores->pdata[i], count_effect, &replay->counts);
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
	replay->counts_contexts = replay->options->exact_contexts;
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
	run_stack(replay, thread_stack(&replay->stacks, segment->task), is_counted);
	thread_stacks_enter(&replay->stacks, segment);
	if (is_counted && instructions_in(segment->steps, MIN(segment->step_count, 2))) {
		uint32_t root = root_of(replay, segment->task);
		uint64_t start = replay->clock;
		replay->root = replay->options->threads ? root : 0;
		play(replay, segment);
		thread_at(replay, root)->instructions += replay->clock - start;
	} else {
		/* On a CPU or in a thread that is left out, the stack is still followed. */
		thread_stacks_advance(replay->running, &(struct trace_position){.segment = segment},
				      segment->step_count, 0);
	}
	stack_stop(replay->running, segment);
	check_budget(replay);
}

static void store(struct replay *replay)
{
	struct profile *profile = replay->profile;
	const struct blocks *blocks = replay->counts.blocks;
	struct context_counts *exact = &replay->exact;
	profile->stats.instructions += replay->clock;
	call_graph_store(&replay->stacks.graph, profile);
	if (replay->options->flat)
		counts_store(&replay->counts, profile);
	if (!replay->counts_contexts)
		context_counts_add_plain(exact, &replay->counts, &replay->cycles);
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
	store(replay);
	context_counts_clear(&replay->exact);
	stack_sample_clear(&replay->sample);
	edge_cycles_clear(&replay->cycles);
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
			uint64_t trace_size, struct profile *profile)
{
	struct replay *replay = g_new(struct replay, 1);
	*replay = (struct replay){
		.sink = {begin, visit, finish, .wants_cycles = true, .looks_ahead = true},
		.machine = machine,
		.options = options,
		.profile = profile,
		.roots = ARRAY_OF(uint32_t),
		.stores = g_ptr_array_new(),
		.counts_contexts = true,
	};
	edge_cycles_init(&replay->cycles);
	uint64_t size = MAX(options->max_stacks, MIN_SAMPLE_SIZE);
	uint64_t expected =
		scope_takes_all(&options->scope) ? trace_size * MIN_INSTRUCTIONS_PER_BYTE : 0;
	stack_sample_init(&replay->sample, size, MAX(expected / size, 1));
	return &replay->sink;
}
