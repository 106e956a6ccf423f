#include "core/calls/distribution.h"

#include "core/base/array.h"

enum {
	MAX_EXACT_VALUES = 1 << 17,
	ROUNDED_BITS = 12, /* which leave fewer values than that */
};

void distribution_init(struct distribution *distribution)
{
	*distribution = (struct distribution){.least = UINT64_MAX};
	value_counts_init(&distribution->counts);
}

void distribution_clear(struct distribution *distribution)
{
	value_counts_clear(&distribution->counts);
}

static uint64_t round_down(uint64_t value)
{
	unsigned dropped = MAX(g_bit_storage(value), ROUNDED_BITS) - ROUNDED_BITS;
	return value >> dropped << dropped;
}

static void round_all(struct distribution *distribution)
{
	struct value_counts exact = distribution->counts;
	value_counts_init(&distribution->counts);
	TABLE_FOREACH(entry, &exact)
		value_counts_get(&distribution->counts, round_down(entry->value))->count +=
			entry->count;
	value_counts_clear(&exact);
	distribution->is_rounded = true;
}

void distribution_add(struct distribution *distribution, uint64_t value)
{
	distribution->count++;
	distribution->least = MIN(distribution->least, value);
	distribution->largest = MAX(distribution->largest, value);
	uint64_t key = distribution->is_rounded ? round_down(value) : value;
	value_counts_get(&distribution->counts, key)->count++;
	if (distribution->counts.used > MAX_EXACT_VALUES)
		round_all(distribution);
}

static int compare_values(const void *left, const void *right)
{
	return COMPARE(((const struct value_counts_entry *)left)->value,
		       ((const struct value_counts_entry *)right)->value);
}

uint64_t distribution_percentile(const struct distribution *distribution, unsigned percent)
{
	g_autoptr(GArray) sorted = ARRAY_OF(struct value_counts_entry);
	g_array_append_vals(sorted, distribution->counts.entries + 1, distribution->counts.used);
	g_array_sort(sorted, compare_values);
	uint64_t rank = (distribution->count * percent + 99) / 100, seen = 0;
	ARRAY_FOREACH(const struct value_counts_entry, entry, sorted) {
		seen += entry->count;
		if (seen >= rank)
			return MAX(entry->value, distribution->least);
	}
	return distribution->largest;
}
