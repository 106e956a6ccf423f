#include "core/base/memory.h"

#include <string.h>
#include <sys/mman.h>

enum {
	CACHE_LINE_SIZE = 64,
	ARENA_BLOCK_SIZE = 1 << 16,
	ALWAYS_GRANTED = 4 << 20, /* decoding needs as much whatever the file says */
};

void *pages_reserve(size_t size)
{
	if (size < HUGE_PAGE_SIZE / 2)
		return g_aligned_alloc(1, size, CACHE_LINE_SIZE);
	size_t pages = (size + HUGE_PAGE_SIZE - 1) / HUGE_PAGE_SIZE;
	void *memory = g_aligned_alloc(pages, HUGE_PAGE_SIZE, HUGE_PAGE_SIZE);
	madvise(memory, pages * HUGE_PAGE_SIZE, MADV_HUGEPAGE);
	return memory;
}

void *pages_allocate(size_t size)
{
	return memset(pages_reserve(size), 0, size);
}

bool memory_has_room(uint64_t size)
{
	if (size <= ALWAYS_GRANTED)
		return true;
	/* Not malloc, which would tune its thresholds to the size. */
	void *trial = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return trial != MAP_FAILED && !munmap(trial, size);
}

void *arena_keep(struct arena *arena, const void *value, size_t size)
{
	if (size > arena->room) {
		arena->blocks = g_slist_prepend(arena->blocks, g_malloc(ARENA_BLOCK_SIZE));
		arena->room = ARENA_BLOCK_SIZE;
	}
	arena->room -= size;
	return memcpy((char *)arena->blocks->data + arena->room, value, size);
}

void arena_clear(struct arena *arena)
{
	g_slist_free_full(arena->blocks, g_free);
}
