/* Turns a segment's locations back into the virtual addresses at which they ran. */
#pragma once

#include "core/base/table.h"
#include "decoder/graph/path.h"

DEFINE_TABLE2(module_mappings, const struct space *, space, uint32_t, module,
	      const struct mapping *mapping);

struct addresses {
	const struct space *space, *kernel;
	struct module_mappings by_module; /* the mapping that was last found, by space and module */

	/* The latest answer, which mostly holds for the next question too. */
	const struct mapping *mapping;
	location_t start;
	uint64_t size, bias;
};

void addresses_init(struct addresses *addresses);
void addresses_clear(struct addresses *addresses);

/* If a process maps the same code twice, the copy in which the segment starts stands for both. */
void addresses_enter(struct addresses *addresses, const struct segment *segment);

/* The slow half of address_at. */
void addresses_find(struct addresses *addresses, location_t location);

/* 0 for NOWHERE. The mapping that holds the location is left in `mapping`. */
static inline uint64_t address_at(struct addresses *addresses, location_t location)
{
	if (G_UNLIKELY(location - addresses->start >= addresses->size))
		addresses_find(addresses, location);
	return location + addresses->bias;
}
