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

struct split {
	GArray *shares;	 /* of struct share; those of a range are in the order of its code */
	uint32_t *first; /* by range: its first share */
};

/* `ranges` is of struct range_count. */
struct split split_ranges(struct places *places, const GArray *ranges);
void split_clear(struct split *split);
