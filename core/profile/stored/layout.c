#include "core/profile/stored/layout.h"

static const struct code {
	enum column_kind kind;
	unsigned value, code;
} codes[] = {
	{COLUMN_ISA, ISA_A64, TRACE2PROF__RANGES__ISA__A64},
	{COLUMN_ISA, ISA_A32, TRACE2PROF__RANGES__ISA__A32},
	{COLUMN_ISA, ISA_T32, TRACE2PROF__RANGES__ISA__T32},
	{COLUMN_ISA, ISA_X86_64, TRACE2PROF__RANGES__ISA__X86_64},
	{COLUMN_ISA, ISA_X86_32, TRACE2PROF__RANGES__ISA__X86_32},
	{COLUMN_CONTEXT_KIND, CONTEXT_THREAD, TRACE2PROF__CONTEXTS__KIND__THREAD},
	{COLUMN_CONTEXT_KIND, CONTEXT_CALL, TRACE2PROF__CONTEXTS__KIND__CALL},
	{COLUMN_CONTEXT_KIND, CONTEXT_GAP, TRACE2PROF__CONTEXTS__KIND__GAP},
};

static const ProtobufCFieldDescriptor *field_named(const ProtobufCMessageDescriptor *type,
						   const char *name)
{
	return protobuf_c_message_descriptor_get_field_by_name(type, name);
}

struct stored_column stored_column(ProtobufCMessage *table, const struct column *column,
				   const char *suffix)
{
	g_autofree char *name = g_strconcat(column->name, suffix, NULL);
	const ProtobufCFieldDescriptor *field = field_named(table->descriptor, name);
	return (struct stored_column){G_STRUCT_MEMBER_P(table, field->quantifier_offset),
				      G_STRUCT_MEMBER_P(table, field->offset),
				      field->type == PROTOBUF_C_TYPE_SINT64};
}

ProtobufCMessage **stored_table(Trace2prof__Counts *counts, const struct list *list)
{
	return G_STRUCT_MEMBER_P(counts, field_named(counts->base.descriptor, list->name)->offset);
}

const ProtobufCMessageDescriptor *stored_table_type(const struct list *list)
{
	return field_named(&trace2prof__counts__descriptor, list->name)->descriptor;
}

uint64_t *stored_figure(Trace2prof__Stats *stats, const struct figure *figure)
{
	return G_STRUCT_MEMBER_P(stats, field_named(stats->base.descriptor, figure->name)->offset);
}

static bool is_coded(enum column_kind kind)
{
	return kind == COLUMN_ISA || kind == COLUMN_CONTEXT_KIND;
}

uint64_t stored_code(enum column_kind kind, uint64_t value)
{
	if (!is_coded(kind))
		return value;
	for (size_t i = 0; i < G_N_ELEMENTS(codes); i++)
		if (codes[i].kind == kind && codes[i].value == value)
			return codes[i].code;
	g_assert_not_reached();
}

bool stored_value(enum column_kind kind, uint64_t code, uint64_t *value)
{
	*value = code;
	if (!is_coded(kind))
		return true;
	for (size_t i = 0; i < G_N_ELEMENTS(codes); i++) {
		if (codes[i].kind == kind && codes[i].code == code) {
			*value = codes[i].value;
			return true;
		}
	}
	return false;
}
