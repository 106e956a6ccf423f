/* Address ranges that may nest or overlap, searched for the innermost one around an address. */
#pragma once

#include "core/base/array.h"

#include <stdbool.h>
#include <stdint.h>

struct span {
	uint64_t start, end; /* `end` is exclusive */
	void *owner;
	const struct span *outer; /* the latest earlier span that reaches past this one's start */
};

/* Appends to an array of struct span. Empty spans are left out. */
void spans_add(GArray *spans, uint64_t start, uint64_t end, void *owner);

/* Prepares for searching, after which the array must not change. */
void spans_sort(GArray *spans);

/* Returns the span that starts last among those that hold `address`; of equals, the last added. */
const struct span *spans_find(const GArray *spans, uint64_t address);

/* Likewise, and lowers `until` so that the answer is the same for all addresses up to there. */
const struct span *spans_find_until(const GArray *spans, uint64_t address, uint64_t *until);
