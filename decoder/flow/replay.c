#include "decoder/flow/replay.h"

#include "decoder/flow/calls.h"
#include "decoder/flow/recovery.h"

/* In instructions, which unlike steps are the same for every engine and worker. */
enum {
	MAX_HELD_BY_THREAD = 1 << 20,
	MAX_HELD = 64 << 20
};

enum {
	STEPS_PER_BATCH = 512,
	STEPS_AHEAD = 12 /* how early a run is fetched into the cache */
};

struct replayed_thread {
	struct stack stack;
	/* After a gap, its stints wait here for the returns that tell the callers. Else NULL. */
	GArray *held;
	uint64_t held_instructions;
};

struct replay {
	struct sink sink;
	const struct decode_options *options;
	struct contexts contexts;
	struct functions functions;
	struct calls calls;
	struct replayed_thread *by_task;
	uint64_t held_instructions;
};

/* One stint being replayed, and those of its thread that are known to follow. */
struct playing {
	struct stack *stack;
	const struct stint *stint;
	size_t stints_left;
};

/* What following some steps leaves to be counted. */
struct batch {
	uint32_t starts_in[STEPS_PER_BATCH]; /* contexts, by step */
	struct entry entries[STEPS_PER_BATCH];
	size_t entry_count;
};

static inline bool follow_exit(struct stack *stack, const struct run *run, location_t target,
			       struct entry **entry)
{
	if (run->exit == FLOW_INDIRECT_CALL && run->call_count) {
		uint32_t caller = stack->frames[stack->depth - 1].context;
		*(*entry)++ = (struct entry){target, run->exit_number, caller};
	}
	if (run->exit != FLOW_INDIRECT_JUMP)
		return stack_follow_exit(stack, run, target);
	enum jump jump = functions_jump(stack->functions, run, target);
	**entry = (struct entry){target, run->exit_number, stack->context};
	*entry += jump == JUMP_TO_START;
	return stack_follow_jump(stack, jump, target);
}

static void follow(struct playing playing, size_t first, size_t end, struct batch *batch)
{
	struct stack *stack = playing.stack;
	const struct run *const *steps = playing.stint->steps;
	size_t last = playing.stint->segment.step_count - 1;
	struct entry *entry = batch->entries;
	for (size_t step = first; step < end; step++) {
		__builtin_prefetch(steps[MIN(step + STEPS_AHEAD, last)]);
		batch->starts_in[step - first] = stack->context;
		stack_follow_calls(stack, steps[step]);
		if (step < last &&
		    G_UNLIKELY(!follow_exit(stack, steps[step], steps[step + 1]->start, &entry)))
			stack_recover(stack, playing.stint, playing.stints_left, step + 1);
	}
	batch->entry_count = entry - batch->entries;
}

static uint64_t instructions_in(const struct run *const *steps, size_t count)
{
	uint64_t sum = 0;
	for (size_t i = 0; i < count; i++)
		sum += steps[i]->instructions;
	return sum;
}

/* `budget` is NULL, or holds the cycles of these steps. */
static void play_steps(struct replay *replay, struct playing playing, size_t first, size_t end,
		       struct cycle_budget *budget)
{
	const struct segment *segment = &playing.stint->segment;
	/* On a CPU that is left out, the stack is still followed. */
	bool is_counted = scope_takes(&replay->options->scope, segment->task, segment->cpu);
	struct batch batch;
	for (size_t count; (count = MIN(end - first, STEPS_PER_BATCH)); first += count) {
		follow(playing, first, first + count, &batch);
		if (!is_counted)
			continue;
		const struct run *const *steps = playing.stint->steps + first;
		contexts_visit(&replay->contexts, steps, batch.starts_in, count);
		if (replay->options->calls)
			calls_add(&replay->calls, batch.entries, batch.entry_count);
		for (size_t i = 0; budget && i < count; i++)
			contexts_spend(&replay->contexts, steps[i], batch.starts_in[i], budget);
	}
}

/* The first stint has been joined to the stack. */
static void play(struct replay *replay, struct stack *stack, const struct stint *stint,
		 size_t stints_left)
{
	const struct segment *segment = &stint->segment;
	struct playing playing = {stack, stint, stints_left};
	size_t step = 0;
	for (size_t i = 0; i < segment->tick_count; i++) {
		struct tick tick = segment->ticks[i];
		struct cycle_budget budget = {
			tick.cycles, instructions_in(stint->steps + step, tick.step - step)};
		play_steps(replay, playing, step, tick.step, &budget);
		step = tick.step;
	}
	play_steps(replay, playing, step, segment->step_count, NULL);
	stack_stop(stack, segment, stint->steps);
}

static void play_held(struct replay *replay, struct replayed_thread *thread)
{
	g_autoptr(GArray) held = g_steal_pointer(&thread->held);
	for (size_t i = 0; held && i < held->len; i++) {
		const struct stint *stint = &g_array_index(held, struct stint, i);
		if (!i || !stack_join(&thread->stack, stint->join, stint->steps[0]->start))
			stack_recover(&thread->stack, stint, held->len - i, 0);
		play(replay, &thread->stack, stint, held->len - i);
	}
	replay->held_instructions -= thread->held_instructions;
	thread->held_instructions = 0;
}

static void free_copies(void *pointer)
{
	struct stint *stint = pointer;
	g_free((void *)stint->steps);
	g_free((void *)stint->segment.ticks);
}

static void hold(struct replay *replay, struct replayed_thread *thread, struct stint stint)
{
	if (!thread->held) {
		thread->held = ARRAY_OF(struct stint);
		g_array_set_clear_func(thread->held, free_copies);
	}
	struct segment *segment = &stint.segment;
	stint.steps = g_memdup2(stint.steps, segment->step_count * sizeof(*stint.steps));
	segment->ticks = g_memdup2(segment->ticks, segment->tick_count * sizeof(*segment->ticks));
	g_array_append_val(thread->held, stint);

	uint64_t instructions = instructions_in(stint.steps, segment->step_count) + sizeof(stint);
	thread->held_instructions += instructions;
	replay->held_instructions += instructions;
	if (thread->held_instructions > MAX_HELD_BY_THREAD || replay->held_instructions > MAX_HELD)
		play_held(replay, thread);
}

static void start_thread(struct replay *replay, struct stack *stack, const struct task *task)
{
	uint32_t root = profile_add_thread(replay->contexts.profile, MAX(task->pid, -1),
					   MAX(task->tid, -1), task->name);
	*stack = (struct stack){.functions = &replay->functions,
				.contexts = &replay->contexts,
				.root = root,
				.context = root};
}

static void visit(struct sink *sink, const struct segment *segment, const struct run *const *steps,
		  enum join join)
{
	struct replay *replay = (struct replay *)sink;
	if (!scope_takes_task(&replay->options->scope, segment->task))
		return;
	struct replayed_thread *thread = &replay->by_task[segment->task->index];
	if (join == JOIN_FIRST)
		start_thread(replay, &thread->stack, segment->task);
	if (join == JOIN_GAP)
		play_held(replay, thread);
	struct stint stint = {*segment, steps, join};
	if (thread->held || !stack_join(&thread->stack, join, steps[0]->start))
		hold(replay, thread, stint);
	else
		play(replay, &thread->stack, &stint, 1);
}

static void finish(struct sink *sink)
{
	struct replay *replay = (struct replay *)sink;
	for (size_t i = 0; i < replay->functions.machine->tasks->len; i++) {
		play_held(replay, &replay->by_task[i]);
		stack_clear(&replay->by_task[i].stack);
	}
	if (replay->options->calls)
		calls_finish(&replay->calls, &replay->contexts, &replay->functions);
	contexts_finish(&replay->contexts);
	functions_clear(&replay->functions);
	g_free(replay->by_task);
	g_free(replay);
}

struct sink *replay_new(const struct machine *machine, const struct decode_options *options,
			struct profile *profile)
{
	struct replay *replay = g_new(struct replay, 1);
	*replay = (struct replay){.sink = {visit, finish, .wants_cycles = true},
				  .options = options,
				  .by_task = g_new0(struct replayed_thread, machine->tasks->len)};
	contexts_init(&replay->contexts, profile);
	functions_init(&replay->functions, machine);
	if (options->calls)
		calls_init(&replay->calls);
	return &replay->sink;
}
