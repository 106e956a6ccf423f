/*
 * Sorts and sums the profile's lists in place, as they can have millions of rows.
 *
 * It is a radix sort from the highest bit in which a column's values differ. Unlike comparing,
 * dealing rows into buckets has no branch to mispredict, and each bucket soon fits the cache. With
 * qsort, exporting a compiler's trace takes about 10% longer.
 */
#include <string.h>

#include "core/profile/columns.h"

enum {
	MAX_BUCKETS = 256,
	FEW_ROWS = 12,		 /* are quicker to rank than to deal out by their bits */
	SCRATCH_SIZE = 128 << 10 /* in bytes */
};

struct radix_sort {
	size_t row_size;  /* a multiple of 8 */
	uint8_t *buckets; /* of the rows being dealt out */
	char *scratch;
};

static void swap_rows(char *a, char *b, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
		uint64_t word;
		memcpy(&word, a + at, sizeof(word));
		memcpy(a + at, b + at, sizeof(word));
		memcpy(b + at, &word, sizeof(word));
	}
}

/* These two give the rows buckets in the order of their keys, and return how many there are. */

static size_t choose_by_rank(struct cells keys, uint8_t *buckets)
{
	uint64_t values[FEW_ROWS];
	for (size_t row = 0; row < keys.count; row++)
		values[row] = cells_get(&keys, row);
	unsigned any = 0;
	for (size_t row = 0; row < keys.count; row++) {
		unsigned rank = 0;
		for (size_t other = 0; other < keys.count; other++)
			rank += values[other] < values[row];
		any |= buckets[row] = rank;
	}
	return any ? keys.count : 1;
}

static size_t choose_by_bits(struct cells keys, uint8_t *buckets)
{
	uint64_t least = UINT64_MAX, most = 0;
	for (size_t row = 0; row < keys.count; row++) {
		uint64_t value = cells_get(&keys, row);
		least = MIN(least, value);
		most = MAX(most, value);
	}
	unsigned wanted_bits = g_bit_storage(MIN(2 * keys.count, MAX_BUCKETS - 1));
	unsigned shift = MAX(g_bit_storage(most - least), wanted_bits) - wanted_bits;
	for (size_t row = 0; least != most && row < keys.count; row++)
		buckets[row] = (cells_get(&keys, row) - least) >> shift;
	return ((most - least) >> shift) + 1;
}

/* These two move each row to `next` of its bucket, and so leave that at the bucket's end. */

static void deal_from_copy(struct radix_sort sorter, char *rows, size_t count, uint32_t *next)
{
	size_t size = sorter.row_size;
	memcpy(sorter.scratch, rows, count * size);
	for (size_t row = 0; row < count; row++)
		memcpy(rows + next[sorter.buckets[row]]++ * size, sorter.scratch + row * size,
		       size);
}

/* Each swap settles one row. The row that it brings waits for the next round, so none stalls. */
static void deal_in_place(struct radix_sort sorter, char *rows, size_t count, uint32_t *next,
			  size_t bucket_count)
{
	uint32_t ends[MAX_BUCKETS];
	for (size_t bucket = 0; bucket < bucket_count; bucket++)
		ends[bucket] = bucket + 1 < bucket_count ? next[bucket + 1] : count;
	size_t size = sorter.row_size;
	for (size_t settled = 0; settled < count;)
		for (size_t bucket = 0; bucket < bucket_count; bucket++)
			for (size_t row = next[bucket]; row < ends[bucket]; row++, settled++) {
				size_t home = next[sorter.buckets[row]]++;
				swap_rows(rows + row * size, rows + home * size, size);
				sorter.buckets[row] = sorter.buckets[home];
				__builtin_prefetch(rows + home * size + 2 * size);
			}
}

static void sort(const struct radix_sort *sorter, char *rows, size_t count,
		 const struct column *column)
{
	size_t bucket_count = 1;
	for (; column->kind != COLUMN_AMOUNT; column++) {
		struct cells keys = cells_at(rows, count, sorter->row_size, column);
		bucket_count = count <= FEW_ROWS ? choose_by_rank(keys, sorter->buckets)
						 : choose_by_bits(keys, sorter->buckets);
		if (bucket_count > 1)
			break;
	}
	if (bucket_count == 1)
		return;

	uint32_t next[MAX_BUCKETS + 1];
	memset(next, 0, (bucket_count + 1) * sizeof(*next));
	for (size_t row = 0; row < count; row++)
		next[sorter->buckets[row] + 1]++;
	for (size_t bucket = 1; bucket < bucket_count; bucket++)
		next[bucket] += next[bucket - 1];
	if (count * sorter->row_size <= SCRATCH_SIZE)
		deal_from_copy(*sorter, rows, count, next);
	else
		deal_in_place(*sorter, rows, count, next, bucket_count);

	for (size_t bucket = 0, start = 0; bucket < bucket_count; start = next[bucket++])
		if (next[bucket] - start > 1)
			sort(sorter, rows + start * sorter->row_size, next[bucket] - start, column);
}

static uint64_t cell(const char *row, const struct column *column)
{
	struct cells cells = cells_at((char *)row, 1, 0, column);
	return cells_get(&cells, 0);
}

static bool add_if_same(char *sum, const char *row, const struct column *column)
{
	uint64_t differences = 0;
	for (; column->kind != COLUMN_AMOUNT; column++)
		differences |= cell(sum, column) ^ cell(row, column);
	if (differences)
		return false;
	for (; column->name; column++)
		G_STRUCT_MEMBER(uint64_t, sum, column->offset) += cell(row, column);
	return true;
}

/* Sorts by the columns before the first amount, and sums the rows that agree in all of those. */
static void rows_normalize(GArray *rows, const struct column *columns)
{
	if (rows->len < 2)
		return;
	size_t size = g_array_get_element_size(rows), count = rows->len;
	struct radix_sort sorter = {size, g_malloc(count), g_malloc(SCRATCH_SIZE)};
	sort(&sorter, rows->data, count, columns);
	g_free(sorter.buckets);
	g_free(sorter.scratch);

	char *kept = rows->data;
	for (char *row = kept + size, *end = kept + count * size; row < end; row += size)
		if (!add_if_same(kept, row, columns))
			memmove(kept += size, row, size);
	g_array_set_size(rows, (kept - rows->data) / size + 1);
}

static bool is_normalized(const struct list *list, const struct profile *profile)
{
	struct row_shape shape = row_shape_of(list, profile);
	const GArray *rows = *list_rows(list, profile);
	for (size_t at = shape.size; at < rows->len * shape.size; at += shape.size)
		if (rows_compare(&shape, rows->data + at - shape.size, rows->data + at) >= 0)
			return false;
	return true;
}

void profile_normalize(struct profile *profile)
{
	LISTS_FOREACH(list)
		if (list != &lists[LIST_OF_CONTEXTS] && !is_normalized(list, profile))
			rows_normalize(*list_rows(list, profile), list->columns);
}
