/* Many small values that are freed together. */
#pragma once

#include <glib.h>

/* Starts zeroed. */
struct arena {
	GSList *blocks;
	size_t room; /* in the first */
};

/* Returns a copy of a value of at most a few KiB, whose size is a multiple of 8. */
void *arena_keep(struct arena *arena, const void *value, size_t size);
void arena_clear(struct arena *arena);
