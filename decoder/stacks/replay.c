#include "decoder/stacks/replay.h"

#include "decoder/stacks/player.h"

/* In instructions, which unlike steps are the same for every engine and worker. */
enum {
	MAX_HELD_BY_THREAD = 1 << 20,
	MAX_HELD = 64 << 20
};

/*
 * A tree is as large for a short process as for a long one, and a build has thousands of them. So
 * beyond both of these, threads of one name share a tree.
 */
enum {
	MANY_NAMESAKES = 256,
	MANY_CONTEXTS = 512 << 10
};

struct namesakes {
	size_t trees;
	uint32_t shared_root; /* 0 until it is needed, as their own trees come first */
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
	struct player *player;
	GHashTable *namesakes; /* by name */
	struct replayed_thread *by_task;
	uint64_t held_instructions;
};

/* The first stint has been joined to the stack. */
static void play(struct replay *replay, struct stack *stack, const struct stint *stints,
		 size_t count)
{
	/* On a CPU that is left out, the stack is still followed. */
	player_play(
		replay->player, stack, stints, count,
		scope_takes(&replay->options->scope, stints->segment.task, stints->segment.cpu));
}

static void play_held(struct replay *replay, struct replayed_thread *thread)
{
	g_autoptr(GArray) held = g_steal_pointer(&thread->held);
	for (size_t i = 0; held && i < held->len; i++) {
		const struct stint *stint = &g_array_index(held, struct stint, i);
		if (!i || !stack_join(&thread->stack, stint->join, stint->steps[0]->start))
			stack_recover(&thread->stack, stint, held->len - i, 0, 0);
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

static uint32_t choose_root(struct replay *replay, const struct task *task)
{
	struct profile *profile = replay->contexts.profile;
	struct namesakes *namesakes = g_hash_table_lookup(replay->namesakes, task->name);
	if (!namesakes)
		g_hash_table_insert(replay->namesakes, task->name,
				    namesakes = g_new0(struct namesakes, 1));
	if (namesakes->trees < MANY_NAMESAKES || profile->contexts->len < MANY_CONTEXTS) {
		namesakes->trees++;
		return profile_add_thread(profile, MAX(task->pid, -1), MAX(task->tid, -1),
					  task->name);
	}
	if (!namesakes->shared_root)
		namesakes->shared_root = profile_add_thread(profile, -1, -1, task->name);
	return namesakes->shared_root;
}

static void start_thread(struct replay *replay, struct stack *stack, const struct task *task)
{
	uint32_t root = choose_root(replay, task);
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
	player_finish(replay->player);
	g_hash_table_unref(replay->namesakes);
	contexts_clear(&replay->contexts);
	functions_clear(&replay->functions);
	g_free(replay->by_task);
	g_free(replay);
}

struct sink *replay_new(const struct machine *machine, const struct decode_options *options,
			struct profile *profile)
{
	struct replay *replay = g_new(struct replay, 1);
	*replay = (struct replay){
		.sink = {visit, finish, .wants_cycles = true, .takes_passages = true},
		.options = options,
		.by_task = g_new0(struct replayed_thread, machine->tasks->len)};
	replay->namesakes = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	contexts_init(&replay->contexts, profile);
	functions_init(&replay->functions, machine);
	replay->player = player_new(&replay->contexts, &replay->functions, options->calls);
	return &replay->sink;
}
