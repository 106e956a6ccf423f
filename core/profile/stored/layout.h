/* What writing and reading the stored form share: its checksum, figures and codes. */
#pragma once

#include "core/profile/columns.h"

#include <counts.pb-c.h>

enum {
	CHECKSUM_FIELD_SIZE = 5,
	CHECKSUM_TAG = 15 << 3 | PROTOBUF_C_WIRE_TYPE_32BIT,
};

static inline uint64_t *stored_figure(Trace2prof__Stats *stats, const struct figure *figure)
{
	const ProtobufCFieldDescriptor *field = protobuf_c_message_descriptor_get_field_by_name(
		stats->base.descriptor, figure->name);
	return G_STRUCT_MEMBER_P(stats, field->offset);
}

/* Whether `code`, less the bias, is an instruction set or a kind of context. */
static inline bool stored_code_is_valid(enum column_kind kind, uint64_t code)
{
	return code <= (kind == COLUMN_ISA ? +ISA_X86_32 : +CONTEXT_GAP);
}

static inline bool is_range(location_t first, location_t last)
{
	return first <= last && location_module(first) == location_module(last);
}

/* The file lists instruction sets and kinds of context in our order, but the kinds count from 1. */
static inline uint64_t stored_bias(enum column_kind kind)
{
	return kind == COLUMN_CONTEXT_KIND;
}

_Static_assert(ISA_X86_32 == +TRACE2PROF__RANGES__ISA__X86_32 &&
		       CONTEXT_GAP + 1 == TRACE2PROF__CONTEXTS__KIND__GAP &&
		       LIST_OF_CONTEXTS + 1 == TRACE2PROF__TABLE__LIST__CONTEXTS &&
		       +LIST_COUNT == +TRACE2PROF__TABLE__LIST__CALL_TOTALS,
	       "these enums must match proto/counts.proto");
