/*
 * Counts keys in a table too large for the cache. Each key waits in a queue while its slot is
 * fetched, so counting never waits for memory.
 */
#pragma once

#include "core/base/table.h"

enum {
	COUNTER_DELAY = 16
};

struct counter {
	struct table table;
	struct {
		uint64_t a, b;
	} queue[COUNTER_DELAY];
	size_t added;
};

static inline void counter_init(struct counter *counter)
{
	table_init(&counter->table);
	counter->added = 0;
}

static inline void counter_add(struct counter *counter, uint64_t a, uint64_t b)
{
	struct table *table = &counter->table;
	__builtin_prefetch(&table->slots[table_home(table, a, b)]);
	size_t added = counter->added++, oldest = added % COUNTER_DELAY;
	if (G_LIKELY(added >= COUNTER_DELAY))
		table_get_hot(table, counter->queue[oldest].a, counter->queue[oldest].b)->count++;
	counter->queue[oldest].a = a;
	counter->queue[oldest].b = b;
}

/* Empties the queue, and returns the table with all counts. */
static inline struct table *counter_settle(struct counter *counter)
{
	for (size_t i = 0; i < MIN(counter->added, COUNTER_DELAY); i++)
		table_get(&counter->table, counter->queue[i].a, counter->queue[i].b)->count++;
	counter->added = 0;
	return &counter->table;
}
