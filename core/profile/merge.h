/* Sums profiles. The result does not depend on their order, nor on which were summed before. */
#pragma once

#include "core/profile/columns.h"

/* Starts zeroed, but for `sum`, which is a new profile. */
struct merge {
	struct profile *sum;
	uint64_t totals[LIST_COUNT][MAX_COLUMNS]; /* of the amounts, which bound each of them */
	uint64_t instructions;			  /* likewise, of the threads */
	unsigned parts;				  /* 0, 1, or 2 for more */
	size_t rows_when_canonical;
};

/*
 * Adds `part`, which counts the same event, as if it were given `weight` times, and leaves it fit
 * only to be freed. Fails if a total would reach 2^63, or if two builds have one identity; the sum
 * is then of no use either.
 */
bool merge_add(struct merge *merge, struct profile *part, uint64_t weight, GError **error);

/* Makes the sum canonical. */
void merge_finish(struct merge *merge);
