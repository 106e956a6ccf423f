#include "core/base/arena.h"

#include <string.h>

enum {
	BLOCK_SIZE = 1 << 16
};

void *arena_keep(struct arena *arena, const void *value, size_t size)
{
	if (size > arena->room) {
		arena->blocks = g_slist_prepend(arena->blocks, g_malloc(BLOCK_SIZE));
		arena->room = BLOCK_SIZE;
	}
	arena->room -= size;
	return memcpy((char *)arena->blocks->data + arena->room, value, size);
}

void arena_clear(struct arena *arena)
{
	g_slist_free_full(arena->blocks, g_free);
}
