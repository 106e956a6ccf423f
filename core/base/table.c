#include "core/base/table.h"

#include <string.h>

#include "core/base/pages.h"

enum {
	INITIAL_WORDS = 128,
	WORDS_PER_SLOT = 2 /* a second probe is a mispredicted branch, so most words stay free */
};

static size_t index_size(const struct table *table)
{
	return (table->mask + (size_t)1) * sizeof(*table->index);
}

static void allocate(struct table *table, size_t words)
{
	table->mask = words - 1;
	table->slots = pages_reserve(words / WORDS_PER_SLOT * sizeof(struct slot));
	table->index = pages_allocate(index_size(table));
}

static void add_to_index(struct table *table, uint32_t number)
{
	uint32_t hash = table_hash(table->slots[number].a, table->slots[number].b), at = hash;
	while (table->index[at & table->mask])
		at++;
	table->index[at & table->mask] = (hash & ~table->mask) | number;
}

void table_reserve(struct table *table, size_t entries)
{
	if (entries <= table->mask / WORDS_PER_SLOT)
		return;
	struct table old = *table;
	allocate(table, (size_t)WORDS_PER_SLOT << g_bit_storage(entries));
	memcpy(table->slots, old.slots, (old.used + 1) * sizeof(struct slot));
	table_clear(&old);
	for (uint32_t number = 1; number <= table->used; number++)
		add_to_index(table, number);
}

void table_init(struct table *table)
{
	allocate(table, INITIAL_WORDS);
	table->slots[0] = (struct slot){0};
	table->used = 0;
}

void table_clear(struct table *table)
{
	g_aligned_free(table->slots);
	g_aligned_free(table->index);
	*table = (struct table){0};
}

void table_empty(struct table *table)
{
	memset(table->index, 0, index_size(table));
	table->used = 0;
}

struct slot *table_promote(struct slot *slots, uint32_t *index, uint32_t mask, uint64_t a,
			   uint64_t b)
{
	const struct table *table = &(struct table){slots, index, mask, 0};
	uint32_t *home = table_home(table, a, b);
	for (uint32_t at = home - index, word; (word = index[at & mask]); at++) {
		struct slot *slot = table_match(table, word, a, b);
		if (!slot)
			continue;
		/* No word between the two is free, so the displaced key is still found. */
		index[at & mask] = *home;
		*home = word;
		return slot;
	}
	return NULL;
}

struct slot *table_add(struct table *table, uint64_t a, uint64_t b)
{
	table_reserve(table, table->used + 1);
	table->slots[++table->used] = (struct slot){.a = a, .b = b};
	add_to_index(table, table->used);
	return &table->slots[table->used];
}
