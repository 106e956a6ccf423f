/* Which file holds the code at a guest address. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct region {
	uint64_t start, end, offset, inode;
	char *path; /* "" for memory without a file */
	bool is_posted;
	uint32_t number; /* once it is */
};

/* QEMU keeps a guest's address at this much more. Set it before anything else here. */
extern uint64_t guest_base;

/*
 * Returns the region around `address`, for one thread at a time. Regions are never freed. Once
 * something else was found in a region's place, it is not returned again.
 */
struct region *regions_find(uint64_t address);

/* The guest's mappings may have changed. Any thread may say so. */
void regions_doubt(void);
