#include "symbolize/dwarf/line_header.h"

#include "core/base/array.h"

#include <dwarf.h>

bool line_header_read(const struct line_source *source, struct line_header *header)
{
	struct cursor section = source->table;
	uint32_t length = cursor_u32(&section);
	header->offset_size = length == UINT32_MAX ? 8 : 4;
	struct cursor table =
		cursor_part(&section, length == UINT32_MAX ? cursor_u64(&section) : length);
	header->version = cursor_u16(&table);
	if (header->version >= 5)
		cursor_u16(&table); /* address and segment selector sizes */
	struct cursor fields = cursor_part(&table, cursor_uint(&table, header->offset_size));
	header->instruction_size = cursor_u8(&fields);
	cursor_take(&fields, header->version >= 4); /* operations per instruction */
	header->starts_with_statement = cursor_u8(&fields);
	header->line_base = cursor_u8(&fields);
	header->line_range = cursor_u8(&fields);
	header->first_special = cursor_u8(&fields);
	header->operand_counts = cursor_take(&fields, header->first_special - 1);
	header->names = fields;
	header->program = table;
	return !fields.overrun && header->line_range && header->version >= 2 &&
	       header->version <= 5;
}

struct file_tables {
	const struct line_source *source;
	struct cursor names;
	unsigned offset_size;
	GArray *directories, *files; /* of struct line_file */
};

static void add_entry(const struct file_tables *tables, GArray *entries, uint64_t directory,
		      const char *name)
{
	struct line_file entry = {.name = name};
	if (directory < tables->directories->len)
		entry.directory =
			g_array_index(tables->directories, struct line_file, directory).name;
	g_array_append_val(entries, entry);
}

/* Before DWARF 5, an empty name ends each list, and the numbers start at 1. */
static void read_old_tables(struct file_tables *tables)
{
	struct cursor *names = &tables->names;
	add_entry(tables, tables->directories, 0, tables->source->directory);
	for (const char *name; *(name = cursor_string(names));)
		add_entry(tables, tables->directories, 0, name);
	add_entry(tables, tables->files, 0, NULL);
	for (const char *name; *(name = cursor_string(names));) {
		add_entry(tables, tables->files, cursor_uleb128(names), name);
		cursor_uleb128(names); /* time */
		cursor_uleb128(names); /* size */
	}
}

struct form_value {
	const char *text;
	uint64_t number;
};

static struct form_value read_string_in(struct file_tables *tables, struct cursor strings)
{
	bool is_inside = cursor_take(&strings, cursor_uint(&tables->names, tables->offset_size));
	return (struct form_value){.text = is_inside ? cursor_string(&strings) : NULL};
}

static struct form_value read_value(struct file_tables *tables, uint64_t form)
{
	struct cursor *names = &tables->names;
	switch (form) {
	case DW_FORM_string:
		return (struct form_value){.text = cursor_string(names)};
	case DW_FORM_line_strp:
		return read_string_in(tables, tables->source->line_strings);
	case DW_FORM_strp:
		return read_string_in(tables, tables->source->strings);
	case DW_FORM_udata:
		return (struct form_value){.number = cursor_uleb128(names)};
	case DW_FORM_data1:
		return (struct form_value){.number = cursor_u8(names)};
	case DW_FORM_data2:
		return (struct form_value){.number = cursor_u16(names)};
	case DW_FORM_data4:
		return (struct form_value){.number = cursor_u32(names)};
	case DW_FORM_data8:
		return (struct form_value){.number = cursor_u64(names)};
	case DW_FORM_data16:
		cursor_take(names, 16);
		break;
	case DW_FORM_block:
		cursor_take(names, cursor_uleb128(names));
		break;
	default:
		names->overrun = true;
	}
	return (struct form_value){0};
}

/* In DWARF 5, a table first lists the meaning and form of its columns. */
static void read_table(struct file_tables *tables, GArray *entries)
{
	struct cursor *names = &tables->names;
	unsigned columns = cursor_u8(names);
	struct cursor layout = *names;
	for (unsigned i = 0; i < 2 * columns; i++)
		cursor_uleb128(names);
	for (uint64_t rows = cursor_uleb128(names); rows && columns && !names->overrun; rows--) {
		struct cursor column = layout;
		const char *name = NULL;
		uint64_t directory = 0;
		for (unsigned i = 0; i < columns; i++) {
			uint64_t meaning = cursor_uleb128(&column);
			struct form_value value = read_value(tables, cursor_uleb128(&column));
			if (meaning == DW_LNCT_path)
				name = value.text;
			else if (meaning == DW_LNCT_directory_index)
				directory = value.number;
		}
		add_entry(tables, entries, directory, name);
	}
}

GArray *line_header_files(const struct line_header *header, const struct line_source *source)
{
	g_autoptr(GArray) directories = ARRAY_OF(struct line_file);
	g_autoptr(GArray) files = ARRAY_OF(struct line_file);
	struct file_tables tables = {source, header->names, header->offset_size, directories,
				     files};
	if (header->version < 5) {
		read_old_tables(&tables);
	} else {
		read_table(&tables, directories);
		read_table(&tables, files);
	}
	return tables.names.overrun ? NULL : g_steal_pointer(&files);
}
