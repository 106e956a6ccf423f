/* An address space: which module's code lies at which address. */
#pragma once

#include "core/perf_data/clock.h"
#include "core/profile/module.h"

struct extent {
	uint64_t start, size;
	uint64_t offset; /* in the module's file, of `start` */
};

/*
 * A part of a module's file. All mappings of the same part share one region, wherever they
 * put it, so that what is learned about its code serves every process.
 */
struct region {
	uint32_t index; /* from 1, and below MAX_MODULES */
	const struct module *module;
	uint64_t offset, size;
	uint32_t pokes_applied; /* how many of the kernel's changes to the module it shows */

	/* Set on first use, by machine_code. */
	gsize loaded;
	const uint8_t *bytes;
	uint64_t readable;
};

struct mapping {
	struct extent extent;
	const struct module *module;
	struct region *region; /* once the machine is sealed; NULL if it has run out of regions */
};

/*
 * One version of a process's mappings. A new version begins only where code is replaced; a mapping
 * at a free address joins the current one, since nothing can have run there before.
 */
struct space {
	kernel_time_t since;
	struct space_node *root; /* NULL if nothing is mapped */
};

/* Starts as a copy of `from`, or empty. */
struct space *space_new(kernel_time_t since, const struct space *from);
void space_free(void *pointer);

/* Whether adding this mapping would put different code at some mapped address. */
bool space_conflicts(const struct space *space, const struct mapping *mapping);

/* Replaces whatever the mapping overlaps. It must not be empty, nor wrap around. */
void space_map(struct space *space, const struct mapping *mapping);

typedef struct region *region_fn(void *self, const struct mapping *mapping);

/*
 * Gives the mappings their regions, after the last change to any space. A space shares those that
 * it took over from another, and each is asked for once.
 */
void space_seal(struct space *space, region_fn *region_of, void *self);

/* The mapping that holds `address`, or NULL. */
const struct mapping *space_find(const struct space *space, uint64_t address);

/* Likewise, or else the next one above. */
const struct mapping *space_next(const struct space *space, uint64_t address);

/* By address. The body must not change the space. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is declared here. */
#define SPACE_FOREACH(item, space)                                    \
	for (const struct mapping *item = space_next(space, 0); item; \
	     item = space_next(space, mapping_end(item)))
/* NOLINTEND(bugprone-macro-parentheses) */

static inline uint64_t mapping_end(const struct mapping *mapping)
{
	return mapping->extent.start + mapping->extent.size;
}

static inline uint64_t mapping_offset(const struct mapping *mapping, uint64_t address)
{
	return address - mapping->extent.start + mapping->extent.offset;
}

/* The mapping that was last found in a space, as most addresses lie in the same as the one before.
 */
struct map_cache {
	const struct space *space, *kernel; /* `kernel` may be NULL */
	uint64_t start, size;		    /* 0 at first */
	location_t base;
};

/* NOWHERE if no mapping holds it. */
static inline location_t map_cache_locate(struct map_cache *cache, uint64_t address)
{
	if (address - cache->start >= cache->size) {
		const struct mapping *mapping = space_find(cache->space, address);
		if (!mapping && cache->kernel)
			mapping = space_find(cache->kernel, address);
		if (!mapping || !mapping->module->index)
			return NOWHERE;
		cache->start = mapping->extent.start;
		cache->size = mapping->extent.size;
		cache->base = location_at(mapping->module->index, mapping->extent.offset);
	}
	return cache->base + (address - cache->start);
}
