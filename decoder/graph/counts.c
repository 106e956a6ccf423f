#include "decoder/graph/counts.h"

void counts_init(struct counts *counts, const struct blocks *blocks)
{
	*counts = (struct counts){blocks, ARRAY_OF(uint64_t), {0}};
	target_counts_init(&counts->targets);
}

void counts_clear(struct counts *counts)
{
	g_array_unref(counts->edges);
	target_counts_clear(&counts->targets);
}

/* Has room for every block so far. */
static uint64_t *edges_of(struct counts *counts)
{
	size_t size = 2 * (__atomic_load_n(&counts->blocks->count, __ATOMIC_RELAXED) + (size_t)1);
	if (G_UNLIKELY(counts->edges->len < size))
		g_array_set_size(counts->edges, size);
	return (uint64_t *)counts->edges->data;
}

static inline void add_block(struct counts *counts, uint64_t *edges, const struct run_details *run,
			     size_t index, uint64_t count)
{
	edge_t edge = run->edges[index];
	edges[edge] += count;
	if (edge_is_open(edge, block_of(counts->blocks, edge)))
		target_counts_get(&counts->targets, edge, run_target(run, counts->blocks, index))
			->count += count;
}

void counts_add_run(struct counts *counts, const struct run_details *run, uint64_t count)
{
	uint64_t *edges = edges_of(counts);
	for (size_t i = 0; i < run->edge_count; i++)
		add_block(counts, edges, run, i, count);
}

void counts_add_block(struct counts *counts, const struct run_details *run, size_t index)
{
	add_block(counts, edges_of(counts), run, index, 1);
}

void counts_add(struct counts *sum, const struct counts *more)
{
	uint64_t *edges = edges_of(sum);
	for (size_t edge = 0; edge < more->edges->len; edge++)
		edges[edge] += g_array_index(more->edges, uint64_t, edge);
	TABLE_FOREACH(entry, &more->targets)
		target_counts_get(&sum->targets, entry->edge, entry->target)->count += entry->count;
}

static void store_branch(struct profile *profile, const struct block *from, location_t to,
			 uint64_t count)
{
	g_array_append_vals(profile->branches, &(struct branch_count){block_last(from), to, count},
			    1);
}

uint64_t counts_store(const struct counts *counts, struct profile *profile)
{
	const uint64_t *edges = (const uint64_t *)counts->edges->data;
	uint64_t instructions = 0;
	for (edge_t taken = 1; taken < counts->edges->len; taken += 2) {
		uint64_t count = edges[taken - 1] + edges[taken];
		if (!count)
			continue;
		const struct block *block = block_of(counts->blocks, taken);
		struct range_count range = {block->first, block_last(block), count,
					    .isa = block->isa};
		g_array_append_val(profile->ranges, range);
		instructions += count * block->instructions;
		if (edges[taken] && !block->leaves)
			store_branch(profile, block, edge_target(taken, block), edges[taken]);
	}
	TABLE_FOREACH(entry, &counts->targets)
		store_branch(profile, block_of(counts->blocks, entry->edge), entry->target,
			     entry->count);
	return instructions;
}
