#include "core/profile/stored/version1.h"

struct version1 {
	const Trace2prof__Counts *counts;
	const uint32_t *module_index;
	struct profile *profile;
	size_t context_count;
};

/* A repeated field of 64-bit values. */
struct stored_column {
	size_t *count;
	uint64_t **values;
	bool holds_differences;
};

static const ProtobufCFieldDescriptor *field_named(const ProtobufCMessageDescriptor *type,
						   const char *name)
{
	return protobuf_c_message_descriptor_get_field_by_name(type, name);
}

/* The field of `table` whose name is the column's and then `suffix`. */
static struct stored_column stored_column(ProtobufCMessage *table, const struct column *column,
					  const char *suffix)
{
	g_autofree char *name = g_strconcat(column->name, suffix, NULL);
	const ProtobufCFieldDescriptor *field = field_named(table->descriptor, name);
	return (struct stored_column){G_STRUCT_MEMBER_P(table, field->quantifier_offset),
				      G_STRUCT_MEMBER_P(table, field->offset),
				      field->type == PROTOBUF_C_TYPE_SINT64};
}

/* Returns NULL if the file has none. */
static ProtobufCMessage *table_of(const Trace2prof__Counts *counts, const struct list *list)
{
	const ProtobufCFieldDescriptor *field = field_named(counts->base.descriptor, list->name);
	return field ? G_STRUCT_MEMBER(ProtobufCMessage *, counts, field->offset) : NULL;
}

/* Returns the length of the longest column. */
static size_t count_rows(const ProtobufCMessage *table)
{
	size_t count = 0;
	for (size_t i = 0; table && i < table->descriptor->n_fields; i++)
		count = MAX(count, G_STRUCT_MEMBER(size_t, table,
						   table->descriptor->fields[i].quantifier_offset));
	return count;
}

/* Undoes the differences, and fails if the column has the wrong length. */
static bool open_column(struct stored_column column, size_t rows)
{
	for (size_t row = 1; column.holds_differences && row < *column.count; row++)
		(*column.values)[row] += (*column.values)[row - 1];
	return !*column.count || *column.count == rows;
}

static uint64_t value_at(struct stored_column column, size_t row)
{
	return *column.count ? (*column.values)[row] : 0;
}

static bool read_locations(const struct version1 *reader, ProtobufCMessage *table,
			   const struct column *column, struct cells cells)
{
	struct stored_column modules = stored_column(table, column, "_module");
	struct stored_column offsets = stored_column(table, column, "_offset");
	if (!open_column(modules, cells.count) || !open_column(offsets, cells.count))
		return false;
	for (size_t row = 0; row < cells.count; row++) {
		uint64_t module = value_at(modules, row), offset = value_at(offsets, row);
		if (module >= reader->counts->n_modules || offset > MAX_FILE_OFFSET)
			return false;
		cells_set(&cells, row, location_at(reader->module_index[module], offset));
	}
	return true;
}

static bool read_values(const struct version1 *reader, struct stored_column stored,
			enum column_kind kind, struct cells cells)
{
	if (!open_column(stored, cells.count))
		return false;
	for (size_t row = 0; row < cells.count; row++) {
		uint64_t value = value_at(stored, row) - stored_bias(kind);
		if (kind == COLUMN_CONTEXT
			    ? value >= reader->context_count
			    : kind != COLUMN_AMOUNT && !stored_code_is_valid(kind, value))
			return false;
		cells_set(&cells, row, value);
	}
	return true;
}

static bool read_list(const struct version1 *reader, const struct list *list)
{
	ProtobufCMessage *table = table_of(reader->counts, list);
	if (!table)
		return true;
	GArray *rows = g_array_set_size(*list_rows(list, reader->profile), count_rows(table));
	COLUMNS_FOREACH(column, list) {
		struct cells cells = cells_of(rows, column);
		if (column->kind == COLUMN_LOCATION
			    ? !read_locations(reader, table, column, cells)
			    : !read_values(reader, stored_column(table, column, ""), column->kind,
					   cells))
			return false;
	}
	return !table->n_unknown_fields;
}

static bool are_ranges(const GArray *ranges)
{
	ARRAY_FOREACH(const struct range_count, range, ranges)
		if (!is_range(range->first, range->last))
			return false;
	return true;
}

static bool sum_periods(struct profile *profile)
{
	ARRAY_FOREACH(const struct sample_count, sample, profile->context_samples)
		if (!g_uint64_checked_add(&profile->periods, profile->periods, sample->period))
			return false;
	return true;
}

/* A row can take one byte in the file. Arrays grow to powers of two. */
uint64_t version1_memory(const Trace2prof__Counts *counts, const struct profile *profile)
{
	uint64_t size = 0;
	LISTS_FOREACH(list)
		size += count_rows(table_of(counts, list)) *
			g_array_get_element_size(*list_rows(list, profile));
	return 2 * size;
}

const char *version1_read(Trace2prof__Counts *counts, const uint32_t *module_index,
			  struct profile *profile)
{
	struct version1 reader = {counts, module_index, profile,
				  count_rows((ProtobufCMessage *)counts->contexts)};
	LISTS_FOREACH(list)
		if (!read_list(&reader, list))
			return list->name;
	if (!sum_periods(profile))
		return "periods";
	return are_ranges(profile->ranges) && are_ranges(profile->context_ranges) ? NULL : "ranges";
}
