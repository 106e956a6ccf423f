#include "decoder/flow/runs.h"

#include "core/base/table.h"

enum {
	MEMORY_BUDGET = 64 << 20,
	SLAB_SIZE = 1 << 20
};

struct runs {
	GMutex lock;
	struct table blocks, followed, stretches; /* each keyed first by region and offset */
	GPtrArray *slabs;
	size_t slab_used;
};

struct runs *runs_new(void)
{
	struct runs *runs = g_new0(struct runs, 1);
	g_mutex_init(&runs->lock);
	table_init(&runs->blocks);
	table_init(&runs->followed);
	table_init(&runs->stretches);
	runs->slabs = g_ptr_array_new_with_free_func(g_free);
	runs->slab_used = SLAB_SIZE;
	return runs;
}

void runs_free(struct runs *runs)
{
	g_mutex_clear(&runs->lock);
	table_clear(&runs->blocks);
	table_clear(&runs->followed);
	table_clear(&runs->stretches);
	g_ptr_array_unref(runs->slabs);
	g_free(runs);
}

/* Runs that are first seen together are mostly used together, so they lie side by side. */
static void *allocate(struct runs *runs, size_t size)
{
	if (runs->slab_used + size > SLAB_SIZE) {
		g_ptr_array_add(runs->slabs, g_malloc(SLAB_SIZE));
		runs->slab_used = 0;
	}
	runs->slab_used += size;
	return (char *)g_ptr_array_index(runs->slabs, runs->slabs->len - 1) + runs->slab_used -
	       size;
}

bool runs_are_crowded(struct runs *runs)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&runs->lock);
	size_t index_size = runs->followed.mask * sizeof(struct slot);
	return (size_t)runs->slabs->len * SLAB_SIZE + index_size > MEMORY_BUDGET;
}

static location_t locate(const struct region *region, uint64_t offset)
{
	return location_at(region->module->index, region->offset + offset);
}

static struct block *start_block(struct runs *runs, const struct region *region, uint64_t offset,
				 enum isa isa)
{
	struct block *block = allocate(runs, sizeof(*block));
	location_t first = locate(region, offset);
	*block = (struct block){.first = first, .next = first, .isa = isa};
	return block;
}

/* Adds the next instruction, unless it would end beyond `limit`. */
static bool extend(struct block *block, const struct region *region, uint64_t limit,
		   struct instruction *last)
{
	uint64_t offset = block->next - locate(region, 0);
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
	block->taken = taken && flow_is_branch(flow);
	block->advance = block->next - block->first;
	/* The flows differ where only the reference engine can decode the instruction. */
	block->awaits_target = block->taken && (flow_is_indirect(flow) || flow != last.flow);
	if (!block->taken || block->awaits_target)
		return;
	location_t target = block->last + last.displacement;
	block->advance = target - block->first;
	if (target - locate(region, 0) < region->readable)
		block->target = target;
}

static bool has_outcome(enum flow flow, const struct outcomes *outcomes)
{
	return flow != FLOW_NONE && (flow != FLOW_WAIT || outcomes->waits_have_outcomes);
}

/* The block up to the next instruction with an outcome, or else to the region's end. */
static const struct block *next_block(struct runs *runs, const struct region *region,
				      uint64_t offset, enum isa isa,
				      const struct outcomes *outcomes, bool taken)
{
	struct slot *slot = table_get(&runs->blocks, location_at(region->index, offset),
				      outcomes->waits_have_outcomes << 1 | taken);
	if (slot->pointer)
		return slot->pointer;
	struct block *block = start_block(runs, region, offset, isa);
	struct instruction last = {0};
	bool found = false;
	while (!found && extend(block, region, region->readable, &last))
		found = has_outcome(last.flow, outcomes);
	end_block(block, region, last, found ? last.flow : FLOW_NONE, taken);
	return slot->pointer = block;
}

static bool calls(const struct block *block)
{
	return block->taken && flow_is_call(block->flow);
}

static struct run *make_run(struct runs *runs, location_t start, const struct block **blocks,
			    size_t count)
{
	size_t call_count = 0;
	for (size_t i = 0; i < count; i++)
		call_count += calls(blocks[i]);
	struct run *run = allocate(runs, sizeof(*run) + call_count * sizeof(struct call) +
						 count * sizeof(*blocks));
	*run = (struct run){.start = start, .block_count = count};
	run->blocks = (const struct block **)(run->calls + call_count);
	for (size_t i = 0; i < count; i++) {
		const struct block *block = run->blocks[i] = blocks[i];
		if (calls(block))
			run->calls[run->call_count++] = (struct call){block->last, block->next};
		run->advance += block->advance;
		run->exit = block->taken ? block->flow : FLOW_NONE;
		run->awaits_target = block->awaits_target;
	}
	return run;
}

static const struct run *follow(struct runs *runs, const struct region *region, uint64_t offset,
				const struct dialect *dialect, uint64_t packed)
{
	struct outcomes outcomes;
	dialect->unpack(packed, &outcomes);
	const struct block *blocks[MAX_OUTCOMES];
	size_t count = 0, used = 0;
	for (uint64_t at = offset; used < outcomes.count && at < region->readable;) {
		const struct block *block =
			next_block(runs, region, at, dialect->isa, &outcomes, outcomes.taken[used]);
		if (!block->instructions)
			break;
		blocks[count++] = block;
		used += block->flow != FLOW_NONE;
		if (block->awaits_target || block->flow == FLOW_NONE)
			break;
		at += block->advance;
	}
	if (!count)
		return NULL;
	struct run *run = make_run(runs, locate(region, offset), blocks, count);
	run->rest = used < outcomes.count ? dialect->drop(packed, used) : 0;
	return run;
}

const struct run *runs_follow(struct runs *runs, const struct region *region, uint64_t offset,
			      const struct dialect *dialect, uint64_t packed)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&runs->lock);
	struct slot *slot = table_get(&runs->followed, location_at(region->index, offset), packed);
	if (!slot->pointer)
		slot->pointer = follow(runs, region, offset, dialect, packed);
	return slot->pointer;
}

static const struct run *measure(struct runs *runs, const struct region *region, uint64_t offset,
				 struct stretch stretch)
{
	if (!stretch.size)
		return make_run(runs, locate(region, offset), NULL, 0);
	struct block *block = start_block(runs, region, offset, stretch.isa);
	struct instruction last = {0};
	while (extend(block, region, offset + stretch.size, &last))
		continue;
	end_block(block, region, last, stretch.flow, stretch.taken);
	return make_run(runs, block->first, (const struct block *[]){block}, !!block->instructions);
}

const struct run *runs_stretch(struct runs *runs, const struct region *region, uint64_t offset,
			       struct stretch stretch)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&runs->lock);
	struct slot *slot = table_get(&runs->stretches, location_at(region->index, offset),
				      stretch_key(stretch));
	if (!slot->pointer)
		slot->pointer = measure(runs, region, offset, stretch);
	return slot->pointer;
}

const struct run *runs_nowhere(void)
{
	static const struct run nowhere = {.start = NOWHERE};
	return &nowhere;
}
