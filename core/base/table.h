/*
 * The hash table of the hot paths: two words of key and two of value, with the look-up inlined.
 * Entries lie side by side in the order in which they were added, behind a small index, since those
 * that are first seen together are mostly used together. The key (0, 0) cannot be stored.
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
	struct slot *slots; /* from 1 to `used`; slot 0 matches no key */
	uint32_t *index;    /* a slot's number within `mask`, and more of its hash above; or 0 */
	uint32_t mask, used;
};

void table_init(struct table *table);
void table_clear(struct table *table);

/* Removes every entry and keeps the memory. */
void table_empty(struct table *table);

/* Makes room for this many entries in one step. */
void table_reserve(struct table *table, size_t entries);

/* Adds an absent key with a zero value. Earlier slot pointers become invalid. */
struct slot *table_add(struct table *table, uint64_t a, uint64_t b);

/* Only its top bits depend on every bit of the pair. */
static inline uint64_t hash_pair(uint64_t a, uint64_t b)
{
	return a * 0x9e3779b97f4a7c15 + b * 0xd6e8feb86659fd93;
}

static inline uint32_t table_hash(uint64_t a, uint64_t b)
{
	return __builtin_bswap64(hash_pair(a, b));
}

/* The slot that a word of the index names, if it has this key. */
static inline struct slot *table_match(const struct table *table, uint32_t word, uint64_t a,
				       uint64_t b)
{
	struct slot *slot = &table->slots[word & table->mask];
	return G_LIKELY((word ^ table_hash(a, b)) <= table->mask &&
			!((slot->a ^ a) | (slot->b ^ b)))
		       ? slot
		       : NULL;
}

static inline struct slot *table_find(const struct table *table, uint64_t a, uint64_t b)
{
	for (uint32_t at = table_hash(a, b), word; (word = table->index[at & table->mask]); at++) {
		struct slot *slot = table_match(table, word, a, b);
		if (G_LIKELY(slot))
			return slot;
	}
	return NULL;
}

/* The table comes in parts, so that a caller can keep it in registers. */
struct slot *table_promote(struct slot *slots, uint32_t *index, uint32_t mask, uint64_t a,
			   uint64_t b);

static inline uint32_t *table_home(const struct table *table, uint64_t a, uint64_t b)
{
	return &table->index[table_hash(a, b) & table->mask];
}

/* Like table_find, but moves the key to its first probe, where those in most use then stay. */
static inline struct slot *table_find_hot(struct table *table, uint64_t a, uint64_t b)
{
	struct slot *slot = table_match(table, *table_home(table, a, b), a, b);
	return G_LIKELY(slot) ? slot : table_promote(table->slots, table->index, table->mask, a, b);
}

/* Waits for the index, but not for the entry. */
static inline void table_prefetch(const struct table *table, uint64_t a, uint64_t b)
{
	__builtin_prefetch(&table->slots[*table_home(table, a, b) & table->mask]);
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

/* Visits the entries in the order in which they were added. The body must not add to this table. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `entry` is declared here. */
#define TABLE_FOREACH(entry, table)                                                            \
	for (struct slot *entry = (table)->slots + 1; entry <= (table)->slots + (table)->used; \
	     entry++)
/* NOLINTEND(bugprone-macro-parentheses) */
