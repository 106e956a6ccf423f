#include "decoder/stacks/context_counts.h"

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
			.cycles = row->duration.cycles,
			.nanoseconds = duration_nanoseconds(row->duration),
		};
	}
	profile->cycles_collapsed |= rows->contexts.has_collapsed;
}

void context_counts_init(struct context_counts *exact, struct effects *effects, size_t max_contexts)
{
	rows_init(&exact->rows, max_contexts);
	run_counts_init(&exact->runs);
	exact->pending_count = 0;
	target_counts_init(&exact->branches);
	branch_counts_init(&exact->entries);
	exact->effects = effects;
}

void context_counts_clear(struct context_counts *exact)
{
	rows_clear(&exact->rows);
	run_counts_clear(&exact->runs);
	target_counts_clear(&exact->branches);
	branch_counts_clear(&exact->entries);
}

void context_counts_add_entry(struct context_counts *exact, edge_t edge, location_t target,
			      owner_t owner, uint64_t count)
{
	size_t index = target_counts_get(&exact->branches, edge, target) - exact->branches.entries;
	branch_counts_get(&exact->entries, index, owner)->count += count;
}

static void add_entry(struct context_counts *exact, edge_t edge, location_t target, owner_t owner,
		      uint64_t count)
{
	const struct block *block = block_of(exact->effects->blocks, edge);
	if (edge_is_open(edge, block) && block->flow < FLOW_RETURN)
		context_counts_add_entry(exact, edge, target, owner, count);
}

void context_counts_add_block(struct context_counts *exact, const struct run_details *run,
			      size_t index, owner_t owner, uint64_t count, struct duration duration)
{
	rows_add(&exact->rows, owner, run->edges[index], count, duration);
	if (index + 1 == run->edge_count)
		add_entry(exact, run->edges[index], run->end, owner, count);
}

/* Before a run's end, every return is from a call in the same run. */
static void spread(struct context_counts *exact, const struct run_counts_entry *counted)
{
	const struct effect *effect = counted->effect;
	owner_t owner = counted->owner;
	const struct run_details *run = effect->run;
	const struct stack_event *event = effect->events, *end = event + effect->event_count;
	uint32_t callers[MAX_RUN_BLOCKS], context = owner;
	for (size_t i = 0, depth = 0; i < run->edge_count; i++) {
		for (; event < end && event->block < i; event++) {
			if (event->kind == EVENT_CALL) {
				callers[depth++] = context;
				context = contexts_child(&exact->rows.contexts, context,
							 event->call->site->at);
			} else if (event->kind == EVENT_RETURN && depth) {
				context = callers[--depth];
			}
		}
		struct duration duration = {0, counted->time_each};
		if (duration.time)
			duration.time *=
				block_of(exact->effects->blocks, run->edges[i])->instructions;
		context_counts_add_block(exact, run, i, owner_of(owner >> 32, context),
					 counted->count, duration);
	}
}

void context_counts_count_pending(struct context_counts *exact)
{
	struct run_counts *runs = &exact->runs;
	const struct pending_run *end = exact->pending + exact->pending_count;
	for (const struct pending_run *run = exact->pending; run < end; run++) {
		uint32_t home = run_counts_hash(run->effect, run->owner) & runs->index.mask;
		__builtin_prefetch(&runs->entries[runs->index.words[home] & runs->index.mask]);
	}
	for (const struct pending_run *run = exact->pending; run < end; run++) {
		struct run_counts_entry *entry = run_counts_find_hot(runs, run->effect, run->owner);
		if (G_UNLIKELY(!entry))
			entry = run_counts_add(runs, run->effect, run->owner);
		entry->count++;
		entry->time_each += run->time_each;
	}
	exact->pending_count = 0;
}

void context_counts_settle(struct context_counts *exact)
{
	context_counts_count_pending(exact);
	TABLE_FOREACH(entry, &exact->runs)
		spread(exact, entry);
	run_counts_empty(&exact->runs);
}

void context_counts_add_plain(struct context_counts *exact, const struct counts *counts,
			      const struct edge_durations *durations)
{
	owner_t gap = contexts_child(&exact->rows.contexts, 0, NOWHERE);
	row_table_reserve(&exact->rows.blocks, counts->edges->len);
	for (edge_t edge = 0; edge < counts->edges->len; edge++) {
		uint64_t count = g_array_index(counts->edges, uint64_t, edge);
		const struct edge_durations_entry *spent =
			count && durations->used ? edge_durations_find(durations, edge) : NULL;
		if (count)
			rows_add(&exact->rows, gap, edge, count,
				 spent ? spent->duration : (struct duration){0});
	}
	TABLE_FOREACH(entry, &counts->targets)
		add_entry(exact, entry->edge, entry->target, gap, entry->count);
}

static void store_call(struct context_counts *exact, struct profile *profile, uint32_t root,
		       owner_t owner, uint64_t count, edge_t edge, location_t target)
{
	const struct block *block = block_of(exact->effects->blocks, edge);
	bool calls = edge_calls(edge, block);
	if (!calls && !effects_is_entry(exact->effects, edge, target))
		return;
	uint32_t context = owner;
	if (calls)
		context = contexts_child(&exact->rows.contexts, context, block_last(block));
	struct context_call call = {
		{block_last(block), target, count},
		store_owner(&exact->rows, owner, profile, root),
		store_owner(&exact->rows, owner_of(owner >> 32, context), profile, root)};
	g_array_append_val(profile->context_calls, call);
}

void context_counts_store_calls(struct context_counts *exact, struct profile *profile,
				uint32_t root)
{
	TABLE_FOREACH(row, &exact->rows.blocks) {
		const struct block *block = block_of(exact->effects->blocks, row->edge);
		if (edge_is_taken(row->edge) && !block->leaves)
			store_call(exact, profile, root, row->owner, row->count, row->edge,
				   edge_target(row->edge, block));
	}
	TABLE_FOREACH(row, &exact->entries) {
		const struct target_counts_entry *branch = &exact->branches.entries[row->branch];
		store_call(exact, profile, root, row->owner, row->count, branch->edge,
			   branch->target);
	}
}
