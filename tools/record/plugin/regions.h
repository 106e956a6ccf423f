/* Which file holds the code at a guest address. Not thread-safe. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct region {
	uint64_t start, end, offset, inode;
	char *path; /* "" for memory without a file */
	bool is_announced;
};

/*
 * Returns the region around `address`, which QEMU keeps at `address + guest_base`. Regions are
 * never freed. Once something else was found in a region's place, it is not returned again.
 */
struct region *regions_find(uint64_t address, uint64_t guest_base);

/* The guest's mappings may have changed. */
void regions_doubt(void);
