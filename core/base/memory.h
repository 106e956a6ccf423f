/* What malloc does not offer. The figures are for a trace of a compiler, exported to pprof. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
	HUGE_PAGE_SIZE = 2 << 20
};

/*
 * Zeroed memory that will be read at random, aligned to a cache line. Large sizes get huge pages,
 * without which TLB misses cost over 10% more CPU time. Free it with g_aligned_free.
 */
void *pages_allocate(size_t size);

/* The same, not zeroed, so it costs nothing until it is written. */
void *pages_reserve(size_t size);

/*
 * Whether `size` more bytes could be allocated now. GLib's containers abort when they cannot grow,
 * so ask before filling one to a size that a file chose.
 */
bool memory_has_room(uint64_t size);

/* Small values that are freed together; a malloc each costs 3% more instructions. Starts zeroed. */
struct arena {
	GSList *blocks;
	size_t room; /* in the first */
};

/* Returns a copy of a value of at most a few KiB, whose size is a multiple of 8. */
void *arena_keep(struct arena *arena, const void *value, size_t size);
void arena_clear(struct arena *arena);
