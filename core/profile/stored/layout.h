/* What writing and reading the stored form share: where each column lies, and its codes. */
#pragma once

#include "core/profile/columns.h"

#include <counts.pb-c.h>

enum {
	CHECKSUM_FIELD_SIZE = 5,
	CHECKSUM_TAG = 15 << 3 | PROTOBUF_C_WIRE_TYPE_32BIT,
};

/* A repeated field of 64-bit values. */
struct stored_column {
	size_t *count;
	uint64_t **values;
	bool holds_differences;
};

/* The field of `table` whose name is the column's and then `suffix`. */
struct stored_column stored_column(ProtobufCMessage *table, const struct column *column,
				   const char *suffix);

/* The member of `counts` that points to a list's table, and the table's type. */
ProtobufCMessage **stored_table(Trace2prof__Counts *counts, const struct list *list);
const ProtobufCMessageDescriptor *stored_table_type(const struct list *list);

uint64_t *stored_figure(Trace2prof__Stats *stats, const struct figure *figure);

/* The file lists instruction sets and kinds of context in our order, but the kinds count from 1. */
static inline uint64_t stored_bias(enum column_kind kind)
{
	return kind == COLUMN_CONTEXT_KIND;
}

_Static_assert(ISA_X86_32 == +TRACE2PROF__RANGES__ISA__X86_32 &&
		       CONTEXT_GAP + 1 == TRACE2PROF__CONTEXTS__KIND__GAP,
	       "these enums must match proto/counts.proto");
