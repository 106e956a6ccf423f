#include "core/base/table.h"

#include <string.h>

#include "core/base/pages.h"

enum {
	INITIAL_SLOTS = 64
};

static void allocate(struct table *table, size_t slots)
{
	table->slots = pages_allocate(slots * sizeof(struct slot));
	table->mask = slots - 1;
}

static struct slot *free_slot(const struct table *table, uint64_t a, uint64_t b)
{
	size_t i = table_home(table, a, b);
	while (!slot_is_free(&table->slots[i]))
		i = (i + 1) & table->mask;
	return &table->slots[i];
}

void table_reserve(struct table *table, size_t entries)
{
	/* A second probe is a mispredicted branch, so the table stays at most half full. */
	if (entries <= table->mask / 2)
		return;
	struct table old = *table;
	allocate(table, (size_t)2 << g_bit_storage(entries));
	TABLE_FOREACH(entry, &old)
		*free_slot(table, entry->a, entry->b) = *entry;
	table_clear(&old);
}

void table_init(struct table *table)
{
	allocate(table, INITIAL_SLOTS);
	table->used = 0;
}

void table_clear(struct table *table)
{
	g_aligned_free(table->slots);
	*table = (struct table){0};
}

void table_empty(struct table *table)
{
	memset(table->slots, 0, (table->mask + 1) * sizeof(struct slot));
	table->used = 0;
}

struct slot *table_promote(struct slot *slots, size_t mask, uint64_t a, uint64_t b)
{
	const struct table *table = &(struct table){slots, mask, 0};
	struct slot *found = table_find(table, a, b);
	if (!found)
		return NULL;
	/* No slot between the two is free, so the displaced entry is still found. */
	struct slot *home = &table->slots[table_home(table, a, b)], displaced = *home;
	*home = *found;
	*found = displaced;
	return home;
}

struct slot *table_add(struct table *table, uint64_t a, uint64_t b)
{
	table_reserve(table, ++table->used);
	struct slot *slot = free_slot(table, a, b);
	slot->a = a;
	slot->b = b;
	return slot;
}
