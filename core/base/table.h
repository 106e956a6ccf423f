/*
 * Typed hash tables whose keys are one or two integers or pointers.
 *
 *	DEFINE_TABLE(name, key_type, key, value members);
 *	DEFINE_TABLE2(name, key_type, key, key2_type, key2, value members);
 *
 * Each defines `struct name`, `struct name_entry` with those members, and these functions:
 *
 *	name_init, name_clear
 *	name_empty	removes every entry and keeps the memory
 *	name_reserve	makes room for a number of entries in one step
 *	name_find	returns the entry of a key, or NULL
 *	name_add	adds an absent key with zero values; earlier entry pointers become invalid
 *	name_get	finds or adds
 *
 * DEFINE_TABLE2 adds name_find_hot, which also moves the key to its first probe, where those in
 * most use then stay. It must not be asked for the key that has every bit set.
 *
 * Entries lie side by side in the order in which they were added, behind a small index, since those
 * that are first seen together are mostly used together. GHashTable has no types, allocates each
 * two-word key and compares through a callback. It took 2 to 5 times as long to count random keys
 * in tables of a thousand to a million entries.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct table_index {
	uint32_t *words; /* an entry's number within `mask`, and more of its hash above; or 0 */
	uint32_t mask;
};

/* Replaces the index with an empty one, and returns `entries` moved to where `wanted` fit. */
void *table_grow(struct table_index *index, void *entries, size_t entry_size, size_t used,
		 size_t wanted);
void table_index_add(struct table_index index, uint32_t hash, uint32_t number);
void table_index_empty(struct table_index index);

enum {
	TABLE_WORDS_PER_ENTRY = 2 /* a second probe is a mispredicted branch, so most stay free */
};

/* The top bits of a product depend on every bit of the key, so they are swapped to the bottom. */
static inline uint32_t table_hash(uint64_t a, uint64_t b)
{
	return __builtin_bswap64(a * 0x9e3779b97f4a7c15 + b * 0xd6e8feb86659fd93);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and declarations. */
#define TABLE_INLINE G_GNUC_UNUSED static inline
#define TABLE_OUTLINE __attribute__((unused, noinline)) static
#define TABLE_LIST(...) __VA_ARGS__

/* `params` declares the key, `keys` names it, and `members` names it within `entry`. */
#define TABLE_FUNCTIONS(name, params, keys, members)                                               \
	struct name {                                                                              \
		struct name##_entry *entries; /* from 1 to `used` */                               \
		struct table_index index;                                                          \
		uint32_t used;                                                                     \
	};                                                                                         \
	TABLE_OUTLINE void name##_reserve(struct name *table, size_t wanted)                       \
	{                                                                                          \
		if (wanted <= table->index.mask / TABLE_WORDS_PER_ENTRY)                           \
			return;                                                                    \
		table->entries = table_grow(&table->index, table->entries,                         \
					    sizeof(*table->entries), table->used, wanted);         \
		for (uint32_t number = 1; number <= table->used; number++) {                       \
			const struct name##_entry *entry = &table->entries[number];                \
			table_index_add(table->index, name##_hash members, number);                \
		}                                                                                  \
	}                                                                                          \
	TABLE_INLINE void name##_init(struct name *table)                                          \
	{                                                                                          \
		*table = (struct name){0};                                                         \
		name##_reserve(table, 1);                                                          \
	}                                                                                          \
	TABLE_INLINE void name##_clear(struct name *table)                                         \
	{                                                                                          \
		g_aligned_free(table->entries);                                                    \
		g_aligned_free(table->index.words);                                                \
		*table = (struct name){0};                                                         \
	}                                                                                          \
	TABLE_INLINE void name##_empty(struct name *table)                                         \
	{                                                                                          \
		table_index_empty(table->index);                                                   \
		table->used = 0;                                                                   \
	}                                                                                          \
	TABLE_INLINE struct name##_entry *name##_match(                                            \
		struct name##_entry *entries, uint32_t mask, uint32_t word, TABLE_LIST params)     \
	{                                                                                          \
		struct name##_entry *entry = &entries[word & mask];                                \
		bool matches = (word ^ name##_hash keys) <= mask &&                                \
			       name##_has_key(entry, TABLE_LIST keys);                             \
		return G_LIKELY(matches) ? entry : NULL;                                           \
	}                                                                                          \
	TABLE_INLINE struct name##_entry *name##_find(const struct name *table, TABLE_LIST params) \
	{                                                                                          \
		uint32_t mask = table->index.mask, word;                                           \
		for (uint32_t probe = name##_hash keys; (word = table->index.words[probe & mask]); \
		     probe++) {                                                                    \
			struct name##_entry *entry =                                               \
				name##_match(table->entries, mask, word, TABLE_LIST keys);         \
			if (G_LIKELY(entry))                                                       \
				return entry;                                                      \
		}                                                                                  \
		return NULL;                                                                       \
	}                                                                                          \
	TABLE_OUTLINE struct name##_entry *name##_add(struct name *table, TABLE_LIST params)       \
	{                                                                                          \
		name##_reserve(table, table->used + 1);                                            \
		table->entries[++table->used] = name##_entry_of keys;                              \
		table_index_add(table->index, name##_hash keys, table->used);                      \
		return &table->entries[table->used];                                               \
	}                                                                                          \
	TABLE_INLINE struct name##_entry *name##_get(struct name *table, TABLE_LIST params)        \
	{                                                                                          \
		struct name##_entry *entry = name##_find(table, TABLE_LIST keys);                  \
		return G_LIKELY(entry) ? entry : name##_add(table, TABLE_LIST keys);               \
	}

#define DEFINE_TABLE(name, key_type, key, ...)                                         \
	struct name##_entry {                                                          \
		key_type key;                                                          \
		__VA_ARGS__;                                                           \
	};                                                                             \
	TABLE_INLINE struct name##_entry name##_entry_of(key_type a)                   \
	{                                                                              \
		return (struct name##_entry){.key = a};                                \
	}                                                                              \
	TABLE_INLINE uint32_t name##_hash(key_type a)                                  \
	{                                                                              \
		return table_hash((uint64_t)a, 0);                                     \
	}                                                                              \
	TABLE_INLINE bool name##_has_key(const struct name##_entry *entry, key_type a) \
	{                                                                              \
		return entry->key == a;                                                \
	}                                                                              \
	TABLE_FUNCTIONS(name, (key_type a), (a), (entry->key))                         \
	struct name

#define DEFINE_TABLE2(name, key_type, key, key2_type, key2, ...)                                   \
	struct name##_entry {                                                                      \
		key_type key;                                                                      \
		key2_type key2;                                                                    \
		__VA_ARGS__;                                                                       \
	};                                                                                         \
	TABLE_INLINE struct name##_entry name##_entry_of(key_type a, key2_type b)                  \
	{                                                                                          \
		return (struct name##_entry){.key = a, .key2 = b};                                 \
	}                                                                                          \
	TABLE_INLINE uint32_t name##_hash(key_type a, key2_type b)                                 \
	{                                                                                          \
		return table_hash((uint64_t)a, (uint64_t)b);                                       \
	}                                                                                          \
	TABLE_INLINE bool name##_has_key(const struct name##_entry *entry, key_type a,             \
					 key2_type b)                                              \
	{                                                                                          \
		return entry->key == a && entry->key2 == b;                                        \
	}                                                                                          \
	TABLE_FUNCTIONS(name, (key_type a, key2_type b), (a, b), (entry->key, entry->key2))        \
	/* The table comes in parts, so that a caller can keep it in registers. */                 \
	TABLE_OUTLINE struct name##_entry *name##_promote(struct name##_entry *entries,            \
							  uint32_t *words, uint32_t mask,          \
							  key_type a, key2_type b)                 \
	{                                                                                          \
		uint32_t home = name##_hash(a, b) & mask, word;                                    \
		for (uint32_t probe = home; (word = words[probe & mask]); probe++) {               \
			struct name##_entry *entry = name##_match(entries, mask, word, a, b);      \
			if (!entry)                                                                \
				continue;                                                          \
			/* No word between the two is free, so the displaced key is still found.   \
			 */                                                                        \
			words[probe & mask] = words[home];                                         \
			words[home] = word;                                                        \
			return entry;                                                              \
		}                                                                                  \
		return NULL;                                                                       \
	}                                                                                          \
	TABLE_INLINE struct name##_entry *name##_find_hot(struct name *table, key_type a,          \
							  key2_type b)                             \
	{                                                                                          \
		uint32_t *words = table->index.words, mask = table->index.mask;                    \
		struct name##_entry *entry =                                                       \
			name##_match(table->entries, mask, words[name##_hash(a, b) & mask], a, b); \
		return G_LIKELY(entry) ? entry                                                     \
				       : name##_promote(table->entries, words, mask, a, b);        \
	}                                                                                          \
	struct name

/* Visits the entries in the order in which they were added. The body must not add to this table. */
#define TABLE_FOREACH(entry, table)                                                               \
	for (__auto_type entry = (table)->entries + 1; entry <= (table)->entries + (table)->used; \
	     entry++)
/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_TABLE(location_counts, uint64_t, location, uint64_t count);
