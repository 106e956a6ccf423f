/* Memory that is read at random, in huge pages where it is large. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	HUGE_PAGE_SIZE = 2 << 20
};

/* Zeroed, and aligned to a cache line. Free it with g_aligned_free. */
void *pages_allocate(size_t size);

/* The same, not zeroed, so it costs nothing until it is written. */
void *pages_reserve(size_t size);

/*
 * Whether `size` more bytes could be allocated now. GLib's containers abort when they cannot grow,
 * so ask before filling one to a size that a file chose.
 */
bool memory_has_room(uint64_t size);
