#include "core/profile/stored/layout.h"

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
