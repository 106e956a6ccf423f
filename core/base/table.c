#include "core/base/table.h"

#include <string.h>

#include "core/base/memory.h"

enum {
	MIN_WORDS = 128
};

void *table_grow(struct table_index *index, void *entries, size_t entry_size, size_t used,
		 size_t wanted)
{
	size_t words = MAX((size_t)TABLE_WORDS_PER_ENTRY << g_bit_storage(wanted), MIN_WORDS);
	void *moved = pages_reserve(words / TABLE_WORDS_PER_ENTRY * entry_size);
	if (entries)
		memcpy(moved, entries, (used + 1) * entry_size);
	else
		memset(moved, 0xff, entry_size); /* free words lead here, and must match no key */
	g_aligned_free(entries);
	g_aligned_free(index->words);
	*index = (struct table_index){pages_allocate(words * sizeof(uint32_t)), words - 1};
	return moved;
}

void table_index_add(struct table_index index, uint32_t hash, uint32_t number)
{
	uint32_t probe = hash;
	while (index.words[probe & index.mask])
		probe++;
	index.words[probe & index.mask] = (hash & ~index.mask) | number;
}

void table_index_empty(struct table_index index)
{
	memset(index.words, 0, (index.mask + (size_t)1) * sizeof(uint32_t));
}
