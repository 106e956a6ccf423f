#include "decoder/flow/counts.h"

enum {
	MAX_PAIRS = 1 << 17
};

void counts_init(struct counts *counts)
{
	histogram_init(&counts->pairs);
	table_init(&counts->runs);
	table_init(&counts->blocks);
	table_init(&counts->exits);
}

void counts_clear(struct counts *counts)
{
	histogram_clear(&counts->pairs);
	table_clear(&counts->runs);
	table_clear(&counts->blocks);
	table_clear(&counts->exits);
}

void counts_add_steps(struct counts *counts, const struct run *const *steps, size_t step_count,
		      location_t end, uint64_t count)
{
	for (size_t i = 0; i + 1 < step_count; i++)
		histogram_add(&counts->pairs, (uintptr_t)steps[i], steps[i + 1]->start, count);
	histogram_add(&counts->pairs, (uintptr_t)steps[step_count - 1], end, count);
}

static void split_pair(struct counts *counts, const struct run *run, location_t target,
		       uint64_t count)
{
	if (!run->block_count)
		return;
	table_get(&counts->runs, (uintptr_t)run, 0)->count += count;
	const struct block *last = run_last_block(run);
	if (block_is_open(last))
		table_get(&counts->exits, last->last, target)->count += count;
}

static void split_pairs(struct counts *counts)
{
	struct table *pairs = histogram_flush(&counts->pairs);
	TABLE_FOREACH(pair, pairs) {
		const struct run *run = (const void *)pair->a;
		split_pair(counts, run, pair->b, pair->count);
		for (size_t i = 0; i < run->run_count; i++)
			split_pair(counts, run->runs[i], run->runs[i + 1]->start, pair->count);
	}
	table_empty(pairs);
}

void counts_bound(struct counts *counts)
{
	if (counts->pairs.table.used > MAX_PAIRS)
		split_pairs(counts);
}

static void expand_run(struct counts *counts, const struct run *run, uint64_t count)
{
	for (size_t i = 0; i < run->block_count; i++) {
		const struct block *block = run->blocks[i];
		table_get(&counts->blocks, (uintptr_t)block, 0)->count += count;
		if (block_is_open(block) && i + 1 < run->block_count)
			table_get(&counts->exits, block->last, run->blocks[i + 1]->first)->count +=
				count;
	}
}

void counts_expand(struct counts *counts)
{
	split_pairs(counts);
	TABLE_FOREACH(entry, &counts->runs)
		expand_run(counts, (const void *)entry->a, entry->count);
}

static void store_branch(struct profile *profile, location_t from, location_t to, uint64_t count)
{
	g_array_append_vals(profile->branches, &(struct branch_count){from, to, count}, 1);
}

uint64_t counts_store(struct counts *counts, struct profile *profile)
{
	uint64_t instructions = 0;
	TABLE_FOREACH(entry, &counts->blocks) {
		if (!entry->count)
			continue;
		const struct block *block = (const void *)entry->a;
		struct range_count range = {block->first, block->last, entry->count,
					    .isa = block->isa};
		g_array_append_val(profile->ranges, range);
		instructions += entry->count * block->instructions;
		if (block->target != NOWHERE)
			store_branch(profile, block->last, block->target, entry->count);
	}
	TABLE_FOREACH(entry, &counts->exits)
		if (entry->count)
			store_branch(profile, entry->a, entry->b, entry->count);
	return instructions;
}
