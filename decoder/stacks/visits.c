#include "decoder/stacks/visits.h"

void rows_init(struct rows *rows, size_t max_contexts)
{
	contexts_init(&rows->contexts, max_contexts);
	row_table_init(&rows->blocks);
}

void rows_clear(struct rows *rows)
{
	contexts_clear(&rows->contexts);
	row_table_clear(&rows->blocks);
}

static uint32_t store_owner(struct rows *rows, owner_t owner, struct profile *profile,
			    uint32_t root)
{
	return contexts_store(&rows->contexts, (uint32_t)owner, profile,
			      root == OWN_ROOTS ? owner >> 32 : root);
}

void rows_store(struct rows *rows, const struct blocks *blocks, struct profile *profile,
		GArray *ranges, uint32_t root)
{
	size_t next = ranges->len;
	g_array_set_size(ranges, next + rows->blocks.used);
	TABLE_FOREACH(row, &rows->blocks) {
		const struct block *block = block_of(blocks, row->edge);
		g_array_index(ranges, struct range_count, next++) = (struct range_count){
			block->first,
			block_last(block),
			row->count,
			block->isa,
			store_owner(rows, row->owner, profile, root),
			.taken = edge_is_taken(row->edge) ? row->count : 0,
			.cycles = row->cycles,
		};
	}
	profile->cycles_collapsed |= rows->contexts.has_collapsed;
}

void visits_init(struct visits *visits, struct effects *effects, size_t max_contexts)
{
	rows_init(&visits->rows, max_contexts);
	run_counts_init(&visits->runs);
	visits->pending_count = 0;
	target_counts_init(&visits->branches);
	branch_counts_init(&visits->entries);
	visits->effects = effects;
}

void visits_clear(struct visits *visits)
{
	rows_clear(&visits->rows);
	run_counts_clear(&visits->runs);
	target_counts_clear(&visits->branches);
	branch_counts_clear(&visits->entries);
}

static void add_entry(struct visits *visits, edge_t edge, location_t target, owner_t owner,
		      uint64_t count)
{
	const struct block *block = block_of(visits->effects->blocks, edge);
	if (!edge_is_open(edge, block) || block->flow >= FLOW_RETURN)
		return;
	size_t index =
		target_counts_get(&visits->branches, edge, target) - visits->branches.entries;
	branch_counts_get(&visits->entries, index, owner)->count += count;
}

void visits_add_block(struct visits *visits, const struct run_details *run, size_t index,
		      owner_t owner, uint64_t count, uint64_t cycles)
{
	rows_add(&visits->rows, owner, run->edges[index], count, cycles);
	if (index + 1 == run->edge_count)
		add_entry(visits, run->edges[index], run->end, owner, count);
}

/* Before a run's end, every return is from a call in the same run. */
static void spread(struct visits *visits, const struct effect *effect, owner_t owner,
		   uint64_t count)
{
	const struct run_details *run = effect->run;
	const struct event *event = effect->events, *end = event + effect->event_count;
	uint32_t callers[MAX_RUN_BLOCKS], context = owner;
	for (size_t i = 0, depth = 0; i < run->edge_count; i++) {
		for (; event < end && event->block < i; event++) {
			if (event->kind == EVENT_CALL) {
				callers[depth++] = context;
				context = contexts_child(&visits->rows.contexts, context,
							 event->call->site->at);
			} else if (event->kind == EVENT_RETURN && depth) {
				context = callers[--depth];
			}
		}
		visits_add_block(visits, run, i, owner_of(owner >> 32, context), count, 0);
	}
}

void visits_count_pending(struct visits *visits)
{
	struct run_counts *runs = &visits->runs;
	const struct pending_run *end = visits->pending + visits->pending_count;
	for (const struct pending_run *run = visits->pending; run < end; run++) {
		uint32_t home = run_counts_hash(run->effect, run->owner) & runs->index.mask;
		__builtin_prefetch(&runs->entries[runs->index.words[home] & runs->index.mask]);
	}
	for (const struct pending_run *run = visits->pending; run < end; run++)
		(run_counts_find_hot(runs, run->effect, run->owner)
			 ?: run_counts_add(runs, run->effect, run->owner))
			->count++;
	visits->pending_count = 0;
}

void visits_settle(struct visits *visits)
{
	visits_count_pending(visits);
	TABLE_FOREACH(entry, &visits->runs)
		spread(visits, entry->effect, entry->owner, entry->count);
	run_counts_empty(&visits->runs);
}

void visits_add_plain(struct visits *visits, const struct counts *counts,
		      const struct edge_cycles *cycles)
{
	owner_t gap = contexts_child(&visits->rows.contexts, 0, NOWHERE);
	row_table_reserve(&visits->rows.blocks, counts->edges->len);
	for (edge_t edge = 0; edge < counts->edges->len; edge++) {
		uint64_t count = g_array_index(counts->edges, uint64_t, edge);
		const struct edge_cycles_entry *spent =
			count && cycles->used ? edge_cycles_find(cycles, edge) : NULL;
		if (count)
			rows_add(&visits->rows, gap, edge, count, spent ? spent->count : 0);
	}
	TABLE_FOREACH(entry, &counts->targets)
		add_entry(visits, entry->edge, entry->target, gap, entry->count);
}

static void store_call(struct visits *visits, struct profile *profile, uint32_t root, owner_t owner,
		       uint64_t count, edge_t edge, location_t target)
{
	const struct block *block = block_of(visits->effects->blocks, edge);
	bool calls = edge_calls(edge, block);
	if (!calls && !effects_is_entry(visits->effects, edge, target))
		return;
	uint32_t context = owner;
	if (calls)
		context = contexts_child(&visits->rows.contexts, context, block_last(block));
	struct context_call call = {
		{block_last(block), target, count},
		store_owner(&visits->rows, owner, profile, root),
		store_owner(&visits->rows, owner_of(owner >> 32, context), profile, root)};
	g_array_append_val(profile->context_calls, call);
}

void visits_store_calls(struct visits *visits, struct profile *profile, uint32_t root)
{
	TABLE_FOREACH(row, &visits->rows.blocks) {
		const struct block *block = block_of(visits->effects->blocks, row->edge);
		if (edge_is_taken(row->edge) && !block->leaves)
			store_call(visits, profile, root, row->owner, row->count, row->edge,
				   edge_target(row->edge, block));
	}
	TABLE_FOREACH(row, &visits->entries) {
		const struct target_counts_entry *branch = &visits->branches.entries[row->branch];
		store_call(visits, profile, root, row->owner, row->count, branch->edge,
			   branch->target);
	}
}
