#include "symbolize/line_header.h"

#include "symbolize/elf_file.h"

#include <dwarf.h>

/* The bytes of a section from `offset` on. It was decompressed in place when it was opened. */
static struct cursor section_from(Dwarf *dwarf, const char *suffix, uint64_t offset)
{
	for (struct section section = {0}; section_next(dwarf_getelf(dwarf), &section);) {
		Elf_Data *data =
			g_str_has_suffix(section.name, suffix) ? section_data(&section) : NULL;
		if (data && offset < data->d_size)
			return cursor_over((uint8_t *)data->d_buf + offset, data->d_size - offset);
	}
	return cursor_over(NULL, 0);
}

bool line_header_read(Dwarf_Die *unit, struct line_header *header)
{
	Dwarf_Attribute attribute;
	Dwarf_Word offset;
	if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset))
		return false;
	struct cursor section = section_from(dwarf_cu_getdwarf(unit->cu), "debug_line", offset);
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

static char *path_in(const GPtrArray *directories, uint64_t directory, const char *name)
{
	const char *prefix = directories && directory < directories->len && *name != '/'
				     ? g_ptr_array_index(directories, directory)
				     : NULL;
	return g_build_filename(prefix ?: "", name, NULL);
}

/* Before DWARF 5, an empty name ends each list, and the numbers start at 1. */
static void read_old_tables(struct cursor *names, GPtrArray *directories, GPtrArray *files)
{
	g_ptr_array_add(directories, NULL);
	for (const char *name; *(name = cursor_string(names));)
		g_ptr_array_add(directories, g_strdup(name));
	g_ptr_array_add(files, NULL);
	for (const char *name; *(name = cursor_string(names));) {
		g_ptr_array_add(files, path_in(directories, cursor_uleb128(names), name));
		cursor_uleb128(names); /* time */
		cursor_uleb128(names); /* size */
	}
}

struct tables {
	struct cursor names;
	unsigned offset_size;
	Dwarf *dwarf;
	struct cursor line_strings;
};

struct value {
	const char *text;
	uint64_t number;
};

static const char *string_at(struct cursor strings, uint64_t offset)
{
	return cursor_take(&strings, offset) ? cursor_string(&strings) : NULL;
}

static struct value read_value(struct tables *tables, uint64_t form)
{
	struct cursor *names = &tables->names;
	switch (form) {
	case DW_FORM_string:
		return (struct value){.text = cursor_string(names)};
	case DW_FORM_line_strp:
		return (struct value){.text = string_at(tables->line_strings,
							cursor_uint(names, tables->offset_size))};
	case DW_FORM_strp:
		return (struct value){
			.text = dwarf_getstring(tables->dwarf,
						cursor_uint(names, tables->offset_size), NULL)};
	case DW_FORM_udata:
		return (struct value){.number = cursor_uleb128(names)};
	case DW_FORM_data1:
		return (struct value){.number = cursor_u8(names)};
	case DW_FORM_data2:
		return (struct value){.number = cursor_u16(names)};
	case DW_FORM_data4:
		return (struct value){.number = cursor_u32(names)};
	case DW_FORM_data8:
		return (struct value){.number = cursor_u64(names)};
	case DW_FORM_data16:
		cursor_take(names, 16);
		break;
	case DW_FORM_block:
		cursor_take(names, cursor_uleb128(names));
		break;
	default:
		names->overrun = true;
	}
	return (struct value){0};
}

/* In DWARF 5, a table first lists the meaning and form of its columns. */
static void read_table(struct tables *tables, const GPtrArray *directories, GPtrArray *paths)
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
			struct value value = read_value(tables, cursor_uleb128(&column));
			if (meaning == DW_LNCT_path)
				name = value.text;
			else if (meaning == DW_LNCT_directory_index)
				directory = value.number;
		}
		g_ptr_array_add(paths, name ? path_in(directories, directory, name) : NULL);
	}
}

GPtrArray *line_header_files(const struct line_header *header, Dwarf_Die *unit)
{
	g_autoptr(GPtrArray) directories = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
	Dwarf *dwarf = dwarf_cu_getdwarf(unit->cu);
	struct tables tables = {header->names, header->offset_size, dwarf,
				section_from(dwarf, "debug_line_str", 0)};
	if (header->version < 5) {
		read_old_tables(&tables.names, directories, files);
	} else {
		read_table(&tables, NULL, directories);
		read_table(&tables, directories, files);
	}
	return tables.names.overrun ? NULL : g_steal_pointer(&files);
}
