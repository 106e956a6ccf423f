/*
 * A large program has millions of totals, too many to look up at random. So visits are cut into
 * parts that lie in one context each, and these are sorted and then summed a context at a time.
 */
#include "decoder/stacks/visits.h"

enum {
	MIN_UNSETTLED = 500000, /* visits that are worth settling before the end */
	PARTS_AHEAD = 8,	/* how early a part's blocks are fetched into the cache */
};

struct part {
	const struct block *const *blocks;
	uint64_t count;
	uint32_t block_count, context;
};

void visits_init(struct visits *visits, struct contexts *contexts)
{
	*visits = (struct visits){contexts, .totals = ARRAY_OF(struct total)};
	histogram_init(&visits->counts);
	table_init(&visits->cycles);
}

/* Cuts at the calls and returns within the run. Returns the number of parts. */
static size_t cut(struct contexts *contexts, const struct run *run, uint32_t context,
		  uint64_t count, struct part *parts)
{
	uint32_t callers[MAX_RUN_BLOCKS];
	size_t depth = 0, first = 0, made = 0;
	for (size_t end = 1; run->has_inner_calls && end < run->block_count; end++) {
		const struct block *block = run->blocks[end - 1];
		if (!block_calls(block) && !(block->awaits_target && depth))
			continue;
		parts[made++] = (struct part){run->blocks + first, count, end - first, context};
		first = end;
		if (block_calls(block)) {
			callers[depth++] = context;
			context = contexts_child(contexts, context, block->last);
		} else {
			context = callers[--depth];
		}
	}
	if (run->block_count)
		parts[made++] = (struct part){run->blocks + first, count, run->block_count - first,
					      context};
	return made;
}

static uint64_t take_share(struct cycle_budget *budget, const struct block *block)
{
	uint64_t share =
		(unsigned __int128)budget->cycles * block->instructions / budget->instructions;
	budget->cycles -= share;
	budget->instructions -= block->instructions;
	return share;
}

void visits_spend(struct visits *visits, const struct run *run, uint32_t context,
		  struct cycle_budget *budget)
{
	struct part parts[MAX_RUN_BLOCKS];
	size_t count = cut(visits->contexts, run, context, 0, parts);
	for (const struct part *part = parts; part < parts + count; part++)
		for (size_t i = 0; i < part->block_count; i++)
			table_get(&visits->cycles, (uintptr_t)part->blocks[i], part->context)
				->count += take_share(budget, part->blocks[i]);
}

static GArray *cut_all(struct visits *visits)
{
	GArray *all = ARRAY_OF(struct part);
	struct table *counts = histogram_flush(&visits->counts);
	TABLE_FOREACH(entry, counts) {
		struct part parts[MAX_RUN_BLOCKS];
		size_t count = cut(visits->contexts, (const void *)entry->a, entry->b, entry->count,
				   parts);
		g_array_append_vals(all, parts, count);
	}
	return all;
}

static struct part *sort_by_context(const GArray *parts, size_t context_count)
{
	size_t *places = g_new0(size_t, context_count + 1);
	ARRAY_FOREACH(struct part, part, parts)
		places[part->context + 1]++;
	for (size_t i = 0; i < context_count; i++)
		places[i + 1] += places[i];
	struct part *sorted = g_new(struct part, parts->len);
	for (size_t i = 0; i < parts->len; i++) {
		const struct part *part = &g_array_index(parts, struct part, i);
		sorted[places[part->context]++] = *part;
	}
	g_free(places);
	return sorted;
}

struct sum {
	GArray *totals;
	GArray *latest;	      /* by block number: how many totals there were after its latest one */
	size_t context_start; /* among the totals */
};

static inline void add_block(struct sum *sum, struct total total)
{
	if (G_UNLIKELY(total.block->number >= sum->latest->len))
		g_array_set_size(sum->latest, total.block->number + 1);
	uint32_t *latest = &g_array_index(sum->latest, uint32_t, total.block->number);
	if (*latest > sum->context_start) {
		g_array_index(sum->totals, struct total, *latest - 1).count += total.count;
		return;
	}
	g_array_append_val(sum->totals, total);
	*latest = sum->totals->len;
}

static GArray *merge(const GArray *totals, const struct part *parts, size_t part_count)
{
	g_autoptr(GArray) latest = g_array_new(false, true, sizeof(uint32_t));
	struct sum sum = {ARRAY_OF(struct total), latest, 0};
	const struct total *old = (const struct total *)totals->data;
	for (size_t context = 0, i = 0, j = 0; i < totals->len || j < part_count; context++) {
		sum.context_start = sum.totals->len;
		for (; i < totals->len && old[i].context == context; i++)
			add_block(&sum, old[i]);
		for (; j < part_count && parts[j].context == context; j++) {
			__builtin_prefetch(parts[MIN(j + PARTS_AHEAD, part_count - 1)].blocks);
			for (size_t k = 0; k < parts[j].block_count; k++)
				add_block(&sum, (struct total){parts[j].blocks[k], parts[j].count,
							       context});
		}
	}
	return sum.totals;
}

void visits_settle(struct visits *visits)
{
	GArray *parts = cut_all(visits), *old = visits->totals;
	histogram_clear(&visits->counts);
	histogram_init(&visits->counts);
	size_t count = parts->len;
	g_autofree struct part *sorted =
		sort_by_context(parts, visits->contexts->profile->contexts->len);
	g_array_unref(parts);
	visits->totals = merge(old, sorted, count);
	g_array_unref(old);
}

void visits_bound(struct visits *visits)
{
	if (visits->counts.table.used > MAX(MIN_UNSETTLED, visits->totals->len))
		visits_settle(visits);
}

void visits_finish(struct visits *visits)
{
	struct profile *profile = visits->contexts->profile;
	size_t next = profile->context_ranges->len;
	g_array_set_size(profile->context_ranges, next + visits->totals->len);
	ARRAY_FOREACH(struct total, total, visits->totals) {
		const struct block *block = total->block;
		const struct slot *cycles =
			table_find(&visits->cycles, (uintptr_t)block, total->context);
		g_array_index(profile->context_ranges, struct range_count, next++) =
			(struct range_count){block->first,
					     block->last,
					     total->count,
					     block->isa,
					     total->context,
					     .taken = block->taken ? total->count : 0,
					     .cycles = cycles ? cycles->count : 0};
		profile->stats.instructions += total->count * block->instructions;
	}
	g_array_unref(visits->totals);
	histogram_clear(&visits->counts);
	table_clear(&visits->cycles);
}
