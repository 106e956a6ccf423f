#include "decoder/flow/runs.h"

#include "core/base/pages.h"
#include "core/base/table.h"

#include <pthread.h>

enum {
	MEMORY_BUDGET = 64 << 20,
	SLAB_SIZE = HUGE_PAGE_SIZE
};

struct runs {
	pthread_mutex_t lock; /* adaptive, as going to sleep takes far longer than a walk */
	struct table forks, stretches, answers; /* keyed first by region and offset */
	struct table followed;			/* by a hash of their blocks */
	GPtrArray *slabs;
	size_t slab_used;
	uint32_t block_count;
};

typedef pthread_mutex_t Locker;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Locker, pthread_mutex_unlock)

static Locker *lock(struct runs *runs)
{
	pthread_mutex_lock(&runs->lock);
	return &runs->lock;
}

struct runs *runs_new(void)
{
	struct runs *runs = g_new0(struct runs, 1);
	runs->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
	table_init(&runs->forks);
	table_init(&runs->answers);
	table_init(&runs->followed);
	table_init(&runs->stretches);
	runs->slabs = g_ptr_array_new_with_free_func(g_aligned_free);
	runs->slab_used = SLAB_SIZE;
	return runs;
}

void runs_free(struct runs *runs)
{
	pthread_mutex_destroy(&runs->lock);
	table_clear(&runs->forks);
	table_clear(&runs->answers);
	table_clear(&runs->followed);
	table_clear(&runs->stretches);
	g_ptr_array_unref(runs->slabs);
	g_free(runs);
}

/* Runs that are first seen together are mostly used together, so they lie side by side. */
static void *allocate(struct runs *runs, size_t size)
{
	if (runs->slab_used + size > SLAB_SIZE) {
		g_ptr_array_add(runs->slabs, pages_reserve(SLAB_SIZE));
		runs->slab_used = 0;
	}
	runs->slab_used += size;
	return (char *)g_ptr_array_index(runs->slabs, runs->slabs->len - 1) + runs->slab_used -
	       size;
}

bool runs_are_crowded(struct runs *runs)
{
	g_autoptr(Locker) locker = lock(runs);
	size_t index_size = 2 * (runs->answers.used + runs->followed.used) * sizeof(struct slot);
	return (size_t)runs->slabs->len * SLAB_SIZE + index_size > MEMORY_BUDGET;
}

static struct block start_block(const struct region *region, uint64_t offset, enum isa isa)
{
	location_t first = region_locate(region, offset);
	return (struct block){.first = first, .next = first, .isa = isa};
}

/* Adds the next instruction, unless it would end beyond `limit`. */
static bool extend(struct block *block, const struct region *region, uint64_t limit,
		   struct instruction *last)
{
	uint64_t offset = block->next - region_locate(region, 0);
	struct instruction instruction =
		isa_decode(block->isa, region->bytes + offset, limit - offset);
	if (!instruction.length)
		return false;
	*last = instruction;
	block->last = block->next;
	block->next += instruction.length;
	block->instructions++;
	return true;
}

static void end_block(struct block *block, const struct region *region, struct instruction last,
		      enum flow flow, bool taken)
{
	block->flow = flow;
	block->conditional = last.conditional;
	block->taken = taken && flow_is_branch(flow);
	block->advance = block->next - block->first;
	/* The flows differ where only the reference engine can decode the instruction. */
	block->awaits_target = block->taken && (flow_is_indirect(flow) || flow != last.flow);
	if (!block->taken || block->awaits_target)
		return;
	location_t target = block->last + last.displacement;
	block->advance = target - block->first;
	if (target - region_locate(region, 0) < region->readable)
		block->target = target;
}

static bool ends_block(enum flow flow, const struct outcomes *outcomes)
{
	return flow != FLOW_NONE && (flow != FLOW_WAIT || outcomes->waits_have_outcomes);
}

/* The two ways in which a block can end, each with a note of what came after it. */
struct fork {
	struct block ways[2]; /* not taken, and taken */
	struct fork *after[2];
};

/* The code up to the next instruction that the trace can speak of, or else to the region's end. */
static struct fork *find_fork(struct runs *runs, const struct region *region, uint64_t offset,
			      enum isa isa, const struct outcomes *outcomes)
{
	struct slot *slot = table_get(&runs->forks, location_at(region->index, offset),
				      outcomes->waits_have_outcomes);
	if (slot->pointer)
		return (struct fork *)slot->pointer;
	struct block block = start_block(region, offset, isa);
	struct instruction last = {0};
	bool found = false;
	while (!found && extend(&block, region, region->readable, &last))
		found = ends_block(last.flow, outcomes);
	struct fork *fork = allocate(runs, sizeof(*fork));
	*fork = (struct fork){.ways = {block, block}};
	for (int taken = 0; taken < 2; taken++) {
		end_block(&fork->ways[taken], region, last, found ? last.flow : FLOW_NONE, taken);
		fork->ways[taken].number = ++runs->block_count;
	}
	slot->pointer = fork;
	return fork;
}

/* A run in the making. */
struct draft {
	const struct block *blocks[MAX_RUN_BLOCKS];
	struct call calls[MAX_RUN_BLOCKS];
	size_t outcomes_used;
	struct fork **next_fork; /* where the last block notes its successor, if that is fixed */
	struct run run;
};

static void start_draft(struct draft *draft, location_t start)
{
	draft->run = (struct run){.start = start};
	draft->outcomes_used = 0;
	draft->next_fork = NULL;
}

static void add_block(struct draft *draft, const struct block *block, bool pops_target)
{
	struct run *run = &draft->run;
	run->has_inner_calls |= run->call_count > 0;
	draft->blocks[run->block_count++] = block;
	run->exit_number = block->number;
	run->instructions += block->instructions;
	if (pops_target && run->call_count) {
		run->advance = draft->calls[--run->call_count].back - run->start;
		run->exit = FLOW_NONE;
		return;
	}
	if (block_calls(block))
		draft->calls[run->call_count++] = (struct call){block->last, block->next};
	run->advance += block->advance;
	run->exit = block->taken || block->flow == FLOW_SYSTEM_CALL ? block->flow : FLOW_NONE;
	run->awaits_target = block->awaits_target;
	run->pops_target = pops_target;
	run->changes_level = run->exit == FLOW_SYSTEM_CALL || run->exit == FLOW_EXCEPTION_RETURN;
}

static const struct run *keep_draft(struct runs *runs, const struct draft *draft)
{
	size_t calls_size = draft->run.call_count * sizeof(*draft->calls);
	size_t blocks_size = draft->run.block_count * sizeof(*draft->blocks);
	struct run *run = allocate(runs, sizeof(*run) + calls_size + blocks_size);
	*run = draft->run;
	memcpy(run->calls, draft->calls, calls_size);
	for (size_t i = 0; i < MIN(run->call_count, G_N_ELEMENTS(run->first_backs)); i++)
		run->first_backs[i] = run->calls[i].back - run->start;
	run->blocks = memcpy(run->calls + run->call_count, draft->blocks, blocks_size);
	return run;
}

/* Outcomes that differ only in what the run leaves of them lead to the same run. */
static const struct run *intern_draft(struct runs *runs, const struct draft *draft)
{
	const struct run *wanted = &draft->run;
	uint64_t hash = 0;
	for (size_t i = 0; i < wanted->block_count; i++)
		hash = (hash + (uintptr_t)draft->blocks[i]) * 0x9e3779b97f4a7c15;
	uint64_t shape = wanted->block_count << 16 | wanted->exit << 8 | wanted->pops_target;
	struct slot *slot = table_get(&runs->followed, hash, shape);
	const struct run *known = slot->pointer;
	if (!known ||
	    memcmp(known->blocks, draft->blocks, known->block_count * sizeof(*draft->blocks)) != 0)
		slot->pointer = keep_draft(runs, draft);
	return slot->pointer;
}

static bool takes_outcome(const struct block *block, const struct outcomes *outcomes, size_t used)
{
	if (outcomes->reach == REACH_NEXT_BRANCH)
		return false;
	if (!outcomes->only_conditional)
		return block->flow != FLOW_NONE;
	/* A return that is given a target is never deferred behind outcomes. */
	return block->conditional || (block->flow == FLOW_RETURN &&
				      outcomes->returns_have_outcomes && used < outcomes->count);
}

/* False if the next block does not fit the outcomes. */
static bool draft_next_block(struct runs *runs, const struct region *region, enum isa isa,
			     const struct outcomes *outcomes, struct draft *draft)
{
	uint64_t offset = draft->run.start + draft->run.advance - region_locate(region, 0);
	if (offset >= region->readable)
		return false;
	struct fork *fork = draft->next_fork ? *draft->next_fork : NULL;
	if (!fork)
		fork = find_fork(runs, region, offset, isa, outcomes);
	if (draft->next_fork)
		*draft->next_fork = fork;
	const struct block *block = &fork->ways[true];
	size_t used = draft->outcomes_used;
	bool has_outcome = takes_outcome(block, outcomes, used);
	bool pops_target = has_outcome && outcomes->only_conditional && block->flow == FLOW_RETURN;
	if (!block->instructions || (has_outcome && used == outcomes->count))
		return false;
	if (has_outcome && !outcomes->taken[used]) {
		if (pops_target)
			return false;
		block = &fork->ways[false];
	}
	if (draft->run.advance + block->advance != (int32_t)(draft->run.advance + block->advance))
		return false;
	draft->outcomes_used += has_outcome;
	draft->next_fork = block->awaits_target ? NULL : &fork->after[block - fork->ways];
	add_block(draft, block, pops_target);
	return true;
}

static bool needs_target(const struct run *run)
{
	return run->exit == FLOW_SYSTEM_CALL || (run->awaits_target && !run->pops_target);
}

static bool has_reached(const struct draft *draft, const struct outcomes *outcomes)
{
	return draft->outcomes_used == outcomes->count &&
	       (outcomes->reach != REACH_TARGET || needs_target(&draft->run));
}

static const struct run *follow(struct runs *runs, const struct region *region, uint64_t offset,
				const struct dialect *dialect, uint64_t packed, uint64_t *rest)
{
	struct outcomes outcomes = {0};
	dialect->unpack(packed, &outcomes);
	struct draft draft;
	start_draft(&draft, region_locate(region, offset));
	while (draft_next_block(runs, region, dialect->isa, &outcomes, &draft) &&
	       !has_reached(&draft, &outcomes) && !draft.run.awaits_target &&
	       !needs_target(&draft.run) && draft.run.block_count < MAX_RUN_BLOCKS)
		continue;
	*rest = has_reached(&draft, &outcomes) ? 0 : dialect->drop(packed, draft.outcomes_used);
	if (draft.run.pops_target)
		*rest |= dialect->pop_flag;
	return draft.run.block_count ? intern_draft(runs, &draft) : NULL;
}

const struct run *runs_follow(struct runs *runs, const struct region *region, uint64_t offset,
			      const struct dialect *dialect, uint64_t packed, uint64_t *rest)
{
	g_autoptr(Locker) locker = lock(runs);
	struct slot *answer = table_get(&runs->answers, location_at(region->index, offset), packed);
	if (!answer->pointer)
		answer->pointer = follow(runs, region, offset, dialect, packed, &answer->extra);
	*rest = answer->extra;
	return answer->pointer;
}

const struct run *runs_follow_once(struct runs *runs, const struct region *region, uint64_t offset,
				   const struct dialect *dialect, uint64_t packed, uint64_t *rest)
{
	g_autoptr(Locker) locker = lock(runs);
	return follow(runs, region, offset, dialect, packed, rest);
}

static const struct run *measure(struct runs *runs, const struct region *region, uint64_t offset,
				 struct stretch stretch)
{
	struct draft draft;
	start_draft(&draft, region_locate(region, offset));
	struct block *block = allocate(runs, sizeof(*block));
	*block = start_block(region, offset, stretch.isa);
	struct instruction last = {0};
	while (stretch.size && extend(block, region, offset + stretch.size, &last))
		continue;
	end_block(block, region, last, stretch.flow, stretch.taken);
	block->number = ++runs->block_count;
	if (block->instructions)
		add_block(&draft, block, false);
	return keep_draft(runs, &draft);
}

const struct run *runs_stretch(struct runs *runs, const struct region *region, uint64_t offset,
			       struct stretch stretch)
{
	g_autoptr(Locker) locker = lock(runs);
	struct slot *slot = table_get(&runs->stretches, location_at(region->index, offset),
				      stretch_key(stretch));
	if (!slot->pointer)
		slot->pointer = measure(runs, region, offset, stretch);
	return slot->pointer;
}

const struct run *runs_prefix(struct runs *runs, const struct run *run, size_t block_count)
{
	g_autoptr(Locker) locker = lock(runs);
	struct draft draft;
	start_draft(&draft, run->start);
	for (size_t i = 0; i < block_count; i++)
		add_block(&draft, run->blocks[i], run->blocks[i]->awaits_target);
	return intern_draft(runs, &draft);
}

struct stack_change stack_change_of(const struct run *const *runs, size_t count)
{
	ptrdiff_t depth = 0, lowest = 0;
	for (size_t i = 0; i < count; i++) {
		depth += runs[i]->call_count - (runs[i]->exit >= FLOW_RETURN);
		lowest = MIN(lowest, depth);
	}
	return (struct stack_change){-lowest, depth - lowest};
}

const struct run *runs_nowhere(void)
{
	static const struct run nowhere = {.start = NOWHERE};
	return &nowhere;
}
