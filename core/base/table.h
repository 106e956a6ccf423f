/*
 * The hash table of the hot paths: two words of key and two of value in half a cache line, with
 * the look-up inlined. The key (0, 0) marks a free slot and cannot be stored.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct slot {
	uint64_t a, b;
	union {
		uint64_t count;
		const void *pointer;
	};
	uint64_t extra;
};

struct table {
	struct slot *slots;
	size_t mask;
	size_t used;
};

void table_init(struct table *table);
void table_clear(struct table *table);

/* Removes every entry and keeps the memory. */
void table_empty(struct table *table);

/* Makes room for this many entries in one step. */
void table_reserve(struct table *table, size_t entries);

/* Adds an absent key with a zero value. Earlier slot pointers become invalid. */
struct slot *table_add(struct table *table, uint64_t a, uint64_t b);

static inline bool slot_is_free(const struct slot *slot)
{
	return !(slot->a | slot->b);
}

static inline size_t table_home(const struct table *table, uint64_t a, uint64_t b)
{
	/* Only the top of a product depends on every key bit, and the byte swap brings it down. */
	return __builtin_bswap64(a * 0x9e3779b97f4a7c15 + b * 0xd6e8feb86659fd93) & table->mask;
}

static inline struct slot *table_find(const struct table *table, uint64_t a, uint64_t b)
{
	for (size_t i = table_home(table, a, b);; i = (i + 1) & table->mask) {
		struct slot *slot = &table->slots[i];
		if (G_LIKELY(!((slot->a ^ a) | (slot->b ^ b))))
			return slot;
		if (slot_is_free(slot))
			return NULL;
	}
}

/* The table comes in parts, so that a caller can keep it in registers. */
struct slot *table_promote(struct slot *slots, size_t mask, uint64_t a, uint64_t b);

/*
 * Like table_find, but moves the entry to its first probe, where the keys in most use then stay.
 * Earlier slot pointers become invalid.
 */
static inline struct slot *table_find_hot(struct table *table, uint64_t a, uint64_t b)
{
	struct slot *home = &table->slots[table_home(table, a, b)];
	return G_LIKELY(!((home->a ^ a) | (home->b ^ b)))
		       ? home
		       : table_promote(table->slots, table->mask, a, b);
}

/* Finds the key, or adds it with a zero value. */
static inline struct slot *table_get(struct table *table, uint64_t a, uint64_t b)
{
	struct slot *slot = table_find(table, a, b);
	return G_LIKELY(slot) ? slot : table_add(table, a, b);
}

static inline struct slot *table_get_hot(struct table *table, uint64_t a, uint64_t b)
{
	struct slot *slot = table_find_hot(table, a, b);
	return G_LIKELY(slot) ? slot : table_add(table, a, b);
}

/* Visits the entries in no particular order. The body must not add to this table. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `entry` is declared here. */
#define TABLE_FOREACH(entry, table)                                                        \
	for (struct slot *entry = (table)->slots; entry <= (table)->slots + (table)->mask; \
	     entry++)                                                                      \
		if (!slot_is_free(entry))
/* NOLINTEND(bugprone-macro-parentheses) */
