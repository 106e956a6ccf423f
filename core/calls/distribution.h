/* The quantiles of any number of values, in bounded memory. */
#pragma once

#include "core/base/table.h"

DEFINE_TABLE(value_counts, uint64_t, value, uint64_t count);

struct distribution {
	struct value_counts counts;
	uint64_t count, least, largest;
	bool is_rounded; /* there were many distinct values, so quantiles are up to 0.05% low */
};

void distribution_init(struct distribution *distribution);
void distribution_clear(struct distribution *distribution);
void distribution_add(struct distribution *distribution, uint64_t value);

/* The least value that `percent` of all do not exceed. There must be some. */
uint64_t distribution_percentile(const struct distribution *distribution, unsigned percent);
