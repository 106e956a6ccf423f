/* Finds the locations of addresses, most of which lie in the same mapping as the one before. */
#pragma once

#include "decoder/machine/space.h"

struct locator {
	const struct space *space, *kernel; /* `kernel` may be NULL */
	uint64_t start, size;		    /* 0 at first */
	location_t base;
};

/* NOWHERE if no mapping holds it. */
static inline location_t locate(struct locator *locator, uint64_t address)
{
	if (address - locator->start >= locator->size) {
		const struct mapping *mapping = space_find(locator->space, address);
		if (!mapping && locator->kernel)
			mapping = space_find(locator->kernel, address);
		if (!mapping || !mapping->module->index)
			return NOWHERE;
		locator->start = mapping->extent.start;
		locator->size = mapping->extent.size;
		locator->base = location_at(mapping->module->index, mapping->extent.offset);
	}
	return locator->base + (address - locator->start);
}
