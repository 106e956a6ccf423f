/* Splits ranges into places. A range recurs under many callers, so its code is walked only once. */
#pragma once

#include "core/profile/profile.h"
#include "exporter/stacks/places.h"

/* The instructions that one run of a range adds to a place. */
struct share {
	uint64_t instructions;
	uint32_t place;
	bool is_last; /* of its range */
};

DEFINE_TABLE2(range_shares, location_t, first, uint64_t, extent, uint32_t number);

struct split {
	GArray *shares;		   /* of struct share */
	struct range_shares known; /* by range: its first share plus 1 */
	struct places *places;
};

void split_init(struct split *split, struct places *places);
void split_clear(struct split *split);

/* Returns the range's shares in the order of its code. They last until the next call. */
const struct share *split_range(struct split *split, const struct range_count *range);
