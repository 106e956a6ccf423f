#include "symbolize/dwarf/lines.h"

#include "core/base/array.h"
#include "core/base/table.h"
#include "symbolize/dwarf/line_program.h"
#include "symbolize/elf/elf_file.h"

#include <dwarf.h>

struct line_table {
	const char *directory;
	struct line_header header;
	GArray *files;	    /* of struct line_file; NULL without a readable header */
	const char **paths; /* of `files`, each NULL until needed */
	struct line_rows *rows[LINE_CHOICES]; /* likewise */
	bool damaged;
};

DEFINE_TABLE(unit_tables, Dwarf_CU *, unit, struct line_table *table);

struct lines {
	struct frames *frames;
	struct unit_tables tables;
	GPtrArray *owned;
};

static void line_table_free(void *pointer)
{
	struct line_table *table = pointer;
	for (size_t i = 0; i < LINE_CHOICES; i++)
		g_clear_pointer(&table->rows[i], line_rows_free);
	g_free((void *)table->paths);
	g_clear_pointer(&table->files, g_array_unref);
	g_free(table);
}

struct lines *lines_new(struct frames *frames)
{
	struct lines *lines = g_new(struct lines, 1);
	*lines = (struct lines){frames, .owned = g_ptr_array_new_with_free_func(line_table_free)};
	unit_tables_init(&lines->tables);
	return lines;
}

void lines_free(struct lines *lines)
{
	unit_tables_clear(&lines->tables);
	g_ptr_array_unref(lines->owned);
	g_free(lines);
}

static struct line_table *read_table(Dwarf_CU *unit)
{
	struct line_table *table = g_new0(struct line_table, 1);
	Dwarf_Die die;
	Dwarf_Attribute attribute;
	Dwarf_Word offset;
	if (!dwarf_cu_die(unit, &die, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    !dwarf_hasattr(&die, DW_AT_stmt_list))
		return table;
	table->directory = dwarf_formstring(dwarf_attr(&die, DW_AT_comp_dir, &attribute));
	Elf *elf = dwarf_getelf(dwarf_cu_getdwarf(unit));
	struct line_source source = {.table = section_of_dwarf(elf, "debug_line"),
				     .strings = section_of_dwarf(elf, "debug_str"),
				     .line_strings = section_of_dwarf(elf, "debug_line_str"),
				     .directory = table->directory};
	if (!dwarf_formudata(dwarf_attr(&die, DW_AT_stmt_list, &attribute), &offset) &&
	    cursor_take(&source.table, offset) && line_header_read(&source, &table->header))
		table->files = line_header_files(&table->header, &source);
	table->damaged = !table->files;
	if (table->files)
		table->paths = g_new0(const char *, table->files->len);
	return table;
}

static struct line_table *table_of(struct lines *lines, Dwarf_CU *unit)
{
	struct unit_tables_entry *slot = unit_tables_get(&lines->tables, unit);
	if (!slot->table) {
		slot->table = read_table(unit);
		g_ptr_array_add(lines->owned, slot->table);
	}
	return slot->table;
}

void lines_join_split(struct lines *lines, Dwarf_CU *split, Dwarf_CU *skeleton)
{
	struct line_table *table = table_of(lines, skeleton);
	unit_tables_get(&lines->tables, split)->table = table;
}

static const char *file_of(struct lines *lines, struct line_table *table, uint64_t number)
{
	if (!table->files || number >= table->files->len)
		return unknown_file;
	if (!table->paths[number]) {
		const struct line_file *file =
			&g_array_index(table->files, struct line_file, number);
		table->paths[number] =
			frames_file(lines->frames, table->directory, file->directory, file->name);
	}
	return table->paths[number];
}

/*
 * A file number belongs to the unit that holds the attribute, which after LTO is another one.
 * dwarf_decl_file would refuse number 0, which clang uses in DWARF 5.
 */
const char *lines_file(struct lines *lines, Dwarf_Attribute *attribute)
{
	Dwarf_Word number;
	if (dwarf_formudata(attribute, &number))
		return unknown_file;
	return file_of(lines, table_of(lines, attribute->cu), number);
}

/* NULL if the unit has no table, or a damaged one. */
static struct line_rows *rows_of(struct line_table *table, enum line_choice choice)
{
	if (!table->rows[choice] && table->files && !table->damaged) {
		table->rows[choice] = line_program_run(&table->header, choice);
		table->damaged = !table->rows[choice];
	}
	return table->rows[choice];
}

bool lines_locate(struct lines *lines, Dwarf_CU *unit, uint64_t address, struct frame *frame,
		  uint64_t *until)
{
	struct line_table *table = table_of(lines, unit);
	struct line_rows *rows = rows_of(table, LINES_OF_INSTRUCTIONS);
	const struct line_row *row = rows ? line_rows_covering(rows, address, until) : NULL;
	if (!row)
		return !table->damaged;
	frame->file = file_of(lines, table, row->file);
	frame->line = row->line;
	frame->discriminator = row->discriminator;
	return true;
}

void lines_add_statements(struct lines *lines, Dwarf_CU *unit, uint64_t address, GArray *statements)
{
	struct line_table *table = table_of(lines, unit);
	const struct line_rows *rows = rows_of(table, LINES_OF_STATEMENTS);
	size_t count = 0;
	const struct line_row *first = rows ? line_rows_at(rows, address, &count) : NULL;
	for (size_t i = 0; i < count; i++) {
		struct statement statement = {file_of(lines, table, first[i].file), first[i].line,
					      first[i].discriminator};
		g_array_append_val(statements, statement);
	}
}
