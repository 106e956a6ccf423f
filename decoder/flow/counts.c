#include "decoder/flow/counts.h"

enum {
	MAX_PAIRS = 1 << 17
};

void counts_init(struct counts *counts)
{
	table_init(&counts->pairs);
	table_init(&counts->blocks);
	table_init(&counts->exits);
}

void counts_clear(struct counts *counts)
{
	table_clear(&counts->pairs);
	table_clear(&counts->blocks);
	table_clear(&counts->exits);
}

static void add_segment(struct table *pairs, const struct run *const *steps, size_t count)
{
	for (size_t i = 0; i + 1 < count; i++)
		table_get_hot(pairs, (uintptr_t)steps[i], (uintptr_t)steps[i + 1])->count++;
	table_get_hot(pairs, (uintptr_t)steps[count - 1], (uintptr_t)runs_nowhere())->count++;
}

void counts_add(struct counts *counts, const struct path *path)
{
	ARRAY_FOREACH(struct segment, segment, path->segments)
		add_segment(&counts->pairs, path->steps + segment->first_step, segment->step_count);
	if (counts->pairs.used > MAX_PAIRS)
		counts_expand(counts);
}

static void expand_pair(struct counts *counts, const struct run *run, const struct run *next,
			uint64_t count)
{
	for (size_t i = 0; i < run->block_count; i++) {
		const struct block *block = run->blocks[i];
		table_get(&counts->blocks, (uintptr_t)block, 0)->count += count;
		if (!block->taken || block->target != NOWHERE)
			continue;
		location_t target =
			i + 1 < run->block_count ? run->blocks[i + 1]->first : next->start;
		table_get(&counts->exits, block->last, target)->count += count;
	}
}

void counts_expand(struct counts *counts)
{
	TABLE_FOREACH(pair, &counts->pairs)
		expand_pair(counts, (const void *)pair->a, (const void *)pair->b, pair->count);
	table_empty(&counts->pairs);
}

static void store_branch(struct profile *profile, location_t from, location_t to, uint64_t count)
{
	g_array_append_vals(profile->branches, &(struct branch_count){from, to, count}, 1);
}

void counts_store(struct counts *counts, struct profile *profile)
{
	TABLE_FOREACH(entry, &counts->blocks) {
		const struct block *block = (const void *)entry->a;
		struct range_count range = {block->first, block->last, entry->count, block->isa, 0};
		g_array_append_val(profile->ranges, range);
		profile->stats.instructions += entry->count * block->instructions;
		if (block->target != NOWHERE)
			store_branch(profile, block->last, block->target, entry->count);
	}
	TABLE_FOREACH(entry, &counts->exits)
		store_branch(profile, entry->a, entry->b, entry->count);
}
