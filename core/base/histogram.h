/* Counts by key. Additions wait for each other, so that their cache misses overlap. */
#pragma once

#include "core/base/table.h"

struct histogram {
	struct table table; /* lacks what is pending */
	size_t pending_count;
	struct addition {
		uint64_t a, b, count;
	} pending[128];
};

void histogram_init(struct histogram *histogram);
void histogram_clear(struct histogram *histogram);

/* Returns the table, with nothing pending. */
struct table *histogram_flush(struct histogram *histogram);

/* Counts are kept modulo 2^64, so -1 takes one back. */
static inline void histogram_add(struct histogram *histogram, uint64_t a, uint64_t b,
				 uint64_t count)
{
	__builtin_prefetch(table_home(&histogram->table, a, b));
	histogram->pending[histogram->pending_count++] = (struct addition){a, b, count};
	if (G_UNLIKELY(histogram->pending_count == G_N_ELEMENTS(histogram->pending)))
		histogram_flush(histogram);
}
