/* Samples by the function that they are in, whose own totals no sampling may change. */
#pragma once

#include "exporter/stacks/stacks.h"

/* Of one function, where it is inlined into one other or into none; or of one instruction. */
struct stratum {
	uint64_t totals[VALUE_KINDS];
	uint32_t place; /* any of its own */
};

DEFINE_TABLE2(stratum_numbers, const struct function *, function, const struct function *,
	      outermost, uint32_t number);

struct strata {
	GArray *list;
	GArray *by_place; /* of uint32_t: an index plus 1, or 0 */
	struct stratum_numbers by_functions;
	const struct places *places;
};

void strata_init(struct strata *strata, const struct places *places);
void strata_clear(struct strata *strata);

uint32_t strata_add(struct strata *strata, uint32_t place);

/* Returns the index of the place's stratum, and adds that if it is new. */
static inline uint32_t strata_find(struct strata *strata, uint32_t place)
{
	uint32_t known = place < strata->by_place->len
				 ? g_array_index(strata->by_place, uint32_t, place)
				 : 0;
	return G_LIKELY(known) ? known - 1 : strata_add(strata, place);
}

static inline struct stratum *strata_at(const struct strata *strata, uint32_t index)
{
	return &g_array_index(strata->list, struct stratum, index);
}

/* These two take a weight for each sample, which stands for its count. */

/* Scales the weights so that each stratum's sum to its total. */
void strata_fit(struct strata *strata, const GArray *samples, double *weights);

/* Scales each sample's values as its weight says, so that each stratum's sum exactly to its totals.
 */
void strata_apportion(struct strata *strata, GArray *samples, const double *weights);

/* What a sample weighs before it is scaled. Calls alone can make one, at an inlined entry. */
static inline double sample_weight(const uint64_t *values)
{
	return values[VALUE_COUNT] ? (double)values[VALUE_COUNT] : 0x1p-20;
}
