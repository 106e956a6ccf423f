#include "decoder/stacks/player.h"

#include "decoder/stacks/calls.h"
#include "decoder/stacks/echoes.h"

enum {
	STEPS_AHEAD = 12 /* how early a run is fetched into the cache */
};

struct player {
	struct visits visits;
	struct histogram entries; /* see calls_store */
	bool counts_calls;
	struct echoes *echoes;
	struct stack echo_stack;
};

struct playing {
	struct player *player;
	struct stack *stack;
	uint64_t weight;	     /* of each run; 0 if only the stack matters */
	struct cycle_budget *budget; /* NULL, or the cycles of the steps at hand */
	const struct stint *stints;
	size_t stint_count;
};

G_ALWAYS_INLINE static inline void follow_run(const struct playing *playing, const struct run *run)
{
	struct stack *stack = playing->stack;
	if (G_LIKELY(playing->weight))
		visits_add(&playing->player->visits, run, stack->context, playing->weight);
	if (G_UNLIKELY(playing->budget))
		visits_spend(&playing->player->visits, run, stack->context, playing->budget);
	stack_follow_calls(stack, run);
}

static inline void count_entry(const struct playing *playing, const struct run *run,
			       location_t target, uint32_t context)
{
	if (playing->player->counts_calls && playing->weight)
		calls_add_entry(&playing->player->entries, run, target, context, playing->weight);
}

/* False if the stack has lost track. */
G_ALWAYS_INLINE static inline bool follow_exit(const struct playing *playing, const struct run *run,
					       location_t target)
{
	struct stack *stack = playing->stack;
	if (run->exit == FLOW_INDIRECT_CALL && run->call_count)
		count_entry(playing, run, target, stack->frames[stack->depth - 1].context);
	if (run->exit != FLOW_INDIRECT_JUMP)
		return stack_follow_exit(stack, run, target);
	enum jump jump = functions_jump(stack->functions, run, target);
	if (jump == JUMP_TO_START)
		count_entry(playing, run, target, stack->context);
	return stack_follow_jump(stack, jump, target);
}

static void follow_passage(const struct playing *playing, const struct run *passage, size_t step)
{
	const struct run *const *runs = passage->runs;
	for (size_t i = 0; i <= passage->run_count; i++)
		__builtin_prefetch(runs[i]);
	for (size_t i = 0; i < passage->run_count; i++) {
		follow_run(playing, runs[i]);
		if (G_UNLIKELY(!follow_exit(playing, runs[i], runs[i + 1]->start)))
			stack_recover(playing->stack, playing->stints, playing->stint_count, step,
				      i + 1);
	}
}

/* The passage goes the same way again, from the frames that it met then, and cannot lose track. */
static void count_echo(void *self, const struct echo *echo)
{
	struct player *player = self;
	echo_restore(echo, &player->echo_stack);
	follow_passage(&(struct playing){player, &player->echo_stack, .weight = echo->count},
		       echo->passage, 0);
}

static void follow_new_passage(const struct playing *playing, size_t step)
{
	const struct run *passage = playing->stints->steps[step];
	struct echo echo = echo_begin(passage, playing->stack);
	size_t detours = playing->stack->detours;
	follow_passage(playing, passage, step);
	if (playing->stack->detours == detours)
		echoes_keep(playing->player->echoes, &echo, playing->stack);
}

static void play_steps(const struct playing *playing, size_t first, size_t end)
{
	struct stack *stack = playing->stack;
	struct echoes *echoes = playing->player->echoes;
	const struct run *const *steps = playing->stints->steps;
	size_t last = playing->stints->segment.step_count - 1;
	for (size_t step = first; step < end; step++) {
		const struct run *run = steps[step], *ahead = steps[MIN(step + STEPS_AHEAD, last)];
		__builtin_prefetch(ahead);
		if (!run->run_count) {
			follow_run(playing, run);
			if (step < last &&
			    G_UNLIKELY(!follow_exit(playing, run, steps[step + 1]->start)))
				stack_recover(stack, playing->stints, playing->stint_count,
					      step + 1, 0);
		} else if (G_UNLIKELY(playing->budget)) {
			follow_passage(playing, run, step);
		} else if (!echoes_take(echoes, run, stack, playing->weight)) {
			follow_new_passage(playing, step);
		}
	}
}

void player_play(struct player *player, struct stack *stack, const struct stint *stints,
		 size_t count, bool is_counted)
{
	const struct segment *segment = &stints->segment;
	struct cycle_budget budget;
	struct playing playing = {player, stack, is_counted, &budget, stints, count};
	size_t step = 0;
	for (size_t i = 0; is_counted && i < segment->tick_count; i++) {
		struct tick tick = segment->ticks[i];
		budget = (struct cycle_budget){
			tick.cycles, instructions_in(stints->steps + step, tick.step - step)};
		play_steps(&playing, step, tick.step);
		step = tick.step;
	}
	playing.budget = NULL;
	play_steps(&playing, step, segment->step_count);
	stack_stop(stack, segment, stints->steps);
	visits_bound(&player->visits);
}

struct player *player_new(struct contexts *contexts, struct functions *functions, bool counts_calls)
{
	struct player *player = g_new0(struct player, 1);
	visits_init(&player->visits, contexts);
	histogram_init(&player->entries);
	player->counts_calls = counts_calls;
	player->echoes = echoes_new(count_echo, player);
	player->echo_stack = (struct stack){.functions = functions, .contexts = contexts};
	return player;
}

void player_finish(struct player *player)
{
	echoes_free(player->echoes);
	visits_settle(&player->visits);
	if (player->counts_calls)
		calls_store(&player->entries, &player->visits, player->echo_stack.functions);
	histogram_clear(&player->entries);
	visits_finish(&player->visits);
	stack_clear(&player->echo_stack);
	g_free(player);
}
