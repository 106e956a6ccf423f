/* One list of a profile as the message Table of proto/counts.proto, which describes the coding. */
#pragma once

#include "core/profile/stored/layout.h"

enum {
	MAX_TABLE_SIZE = INT32_MAX /* of its keys or its rows, before compression */
};

/* What the rows of a list share across contexts. A list that lacks a member leaves it 0. */
struct table_key {
	location_t locations[2];
	uint32_t code;
};

/* How an amount is written. Any other value is the amount plus 1. */
enum {
	AMOUNT_ZERO,
	AMOUNT_SAME,
};

/* The kind of the list's column of codes, if it has one. */
static inline enum column_kind code_kind(const struct list *list)
{
	return list == &lists[LIST_OF_CONTEXTS] ? COLUMN_CONTEXT_KIND : COLUMN_ISA;
}

/* Fills in `table`, whose `keys` and `rows` the caller frees. Fails if either is too large. */
bool table_write(const struct list *list, const struct profile *profile, Trace2prof__Table *table);

/* What a file's tables may refer to. */
struct table_bounds {
	const uint32_t *module_index; /* in the profile, of each of the file's modules */
	size_t module_count, context_count;
};

/* The most that reading all of `table` allocates, or 0 if its sizes contradict each other. */
uint64_t table_memory(const Trace2prof__Table *table, size_t row_size);

/* For a table whose memory is not 0. Returns NULL if it is malformed. */
struct table_reader *table_reader_new(const Trace2prof__Table *table, const struct list *list,
				      const struct profile *profile,
				      const struct table_bounds *bounds);
void table_reader_free(struct table_reader *reader);

/* Appends the next `count` rows, which the table claims to have. Fails if they are malformed. */
bool table_read(struct table_reader *reader, GArray *rows, size_t count);
