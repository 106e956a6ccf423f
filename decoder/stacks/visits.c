#include "decoder/stacks/visits.h"

void rows_init(struct rows *rows, size_t max_contexts)
{
	contexts_init(&rows->contexts, max_contexts);
	table_init(&rows->blocks);
}

void rows_clear(struct rows *rows)
{
	contexts_clear(&rows->contexts);
	table_clear(&rows->blocks);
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
		const struct block *block = block_of(blocks, row->a);
		g_array_index(ranges, struct range_count, next++) = (struct range_count){
			block->first,
			block_last(block),
			row->count,
			block->isa,
			store_owner(rows, row->b, profile, root),
			.taken = edge_is_taken(row->a) ? row->count : 0,
			.cycles = row->extra,
		};
	}
	profile->cycles_collapsed |= rows->contexts.has_collapsed;
}

void visits_init(struct visits *visits, struct effects *effects, size_t max_contexts)
{
	rows_init(&visits->rows, max_contexts);
	histogram_init(&visits->runs);
	table_init(&visits->branches);
	table_init(&visits->entries);
	visits->effects = effects;
}

void visits_clear(struct visits *visits)
{
	rows_clear(&visits->rows);
	histogram_clear(&visits->runs);
	table_clear(&visits->branches);
	table_clear(&visits->entries);
}

static void add_entry(struct visits *visits, edge_t edge, location_t target, owner_t owner,
		      uint64_t count)
{
	const struct block *block = block_of(visits->effects->blocks, edge);
	if (!edge_is_open(edge, block) || block->flow >= FLOW_RETURN)
		return;
	size_t index = table_get(&visits->branches, edge, target) - visits->branches.slots;
	table_get(&visits->entries, index, owner)->count += count;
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

void visits_settle(struct visits *visits)
{
	struct table *runs = histogram_flush(&visits->runs);
	TABLE_FOREACH(entry, runs)
		spread(visits, (const void *)entry->a, entry->b, entry->count);
	table_empty(runs);
}

void visits_add_plain(struct visits *visits, const struct counts *counts,
		      const struct table *cycles)
{
	owner_t gap = contexts_child(&visits->rows.contexts, 0, NOWHERE);
	table_reserve(&visits->rows.blocks, counts->edges->len);
	for (edge_t edge = 0; edge < counts->edges->len; edge++) {
		uint64_t count = g_array_index(counts->edges, uint64_t, edge);
		const struct slot *spent =
			count && cycles->used ? table_find(cycles, edge, 0) : NULL;
		if (count)
			rows_add(&visits->rows, gap, edge, count, spent ? spent->count : 0);
	}
	TABLE_FOREACH(entry, &counts->targets)
		add_entry(visits, entry->a, entry->b, gap, entry->count);
}

static void store_call(struct visits *visits, struct profile *profile, uint32_t root,
		       const struct slot *row, edge_t edge, location_t target)
{
	const struct block *block = block_of(visits->effects->blocks, edge);
	bool calls = edge_calls(edge, block);
	if (!calls && !effects_is_entry(visits->effects, edge, target))
		return;
	uint32_t context = row->b;
	if (calls)
		context = contexts_child(&visits->rows.contexts, context, block_last(block));
	struct context_call call = {
		{block_last(block), target, row->count},
		store_owner(&visits->rows, row->b, profile, root),
		store_owner(&visits->rows, owner_of(row->b >> 32, context), profile, root)};
	g_array_append_val(profile->context_calls, call);
}

void visits_store_calls(struct visits *visits, struct profile *profile, uint32_t root)
{
	TABLE_FOREACH(row, &visits->rows.blocks) {
		const struct block *block = block_of(visits->effects->blocks, row->a);
		if (edge_is_taken(row->a) && !block->leaves)
			store_call(visits, profile, root, row, row->a, edge_target(row->a, block));
	}
	TABLE_FOREACH(row, &visits->entries) {
		const struct slot *branch = &visits->branches.slots[row->a];
		store_call(visits, profile, root, row, branch->a, branch->b);
	}
}
