/* Which samples have something on their stacks, such as a function: what inclusive totals need. */
#pragma once

#include "exporter/stacks/stacks.h"

/* Neighbouring samples that have the key. Those of one key never overlap, whatever the recursion.
 */
struct key_extent {
	uint32_t key, first, end;
};

/* Returns the keys, which start at 1, of a place that lies directly above a caller. 0 ends them. */
typedef const uint32_t *keys_fn(void *self, uint32_t caller, uint32_t place);

/* Returns a new array of struct key_extent. */
GArray *stacks_extents(const struct stacks *stacks, keys_fn *keys_of, void *self);
