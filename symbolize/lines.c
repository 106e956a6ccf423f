#include "symbolize/lines.h"

#include "core/base/array.h"
#include "core/base/table.h"
#include "symbolize/line_program.h"

#include <dwarf.h>

struct line_table {
	GArray *rows;	    /* of struct line_row, by address; NULL without a readable table */
	GArray *statements; /* likewise; NULL until needed */
	const char *directory;
	Dwarf_Files *libdw_files;
	GPtrArray *own_files; /* in their place, if we read the table */
	bool damaged;
};

struct lines {
	struct frames *frames;
	struct table tables; /* of struct line_table, by unit */
	GPtrArray *owned;
};

static struct line_row row_from_libdw(Dwarf_Line *line)
{
	struct line_row row = {0};
	Dwarf_Files *files;
	size_t file = 0;
	int number = 0;
	dwarf_lineaddr(line, &row.address);
	dwarf_line_file(line, &files, &file);
	dwarf_lineno(line, &number);
	dwarf_linediscriminator(line, &row.discriminator);
	dwarf_lineendsequence(line, &row.ends_sequence);
	row.file = file;
	row.line = number;
	return row;
}

static uint64_t address_of(Dwarf_Lines *table, size_t index)
{
	Dwarf_Addr address;
	return dwarf_lineaddr(dwarf_onesrcline(table, index), &address) ? UINT64_MAX : address;
}

/*
 * Fails where libdw is of no use. It refuses a table with a discriminator of 2^24 or more. And it
 * merges sequences by address, so that the rows of functions that the linker discarded, which count
 * up from 0, get mixed into those of live code.
 */
static bool read_with_libdw(struct line_table *table, Dwarf_Die *unit)
{
	Dwarf_Lines *rows;
	size_t count;
	if (dwarf_getsrclines(unit, &rows, &count) || address_of(rows, 0) == 0 ||
	    dwarf_getsrcfiles(unit, &table->libdw_files, NULL))
		return false;
	table->rows = ARRAY_OF(struct line_row);
	for (size_t i = 0; i < count; i++) {
		/* Of several rows at one address, only the last describes an instruction. */
		if (address_of(rows, i) == address_of(rows, i + 1))
			continue;
		struct line_row row = row_from_libdw(dwarf_onesrcline(rows, i));
		g_array_append_val(table->rows, row);
	}
	return true;
}

static bool read_ourselves(struct line_table *table, Dwarf_Die *unit)
{
	struct line_header header;
	if (!line_header_read(unit, &header))
		return false;
	table->own_files = line_header_files(&header, unit);
	table->rows = line_program_rows(&header);
	return table->own_files && table->rows;
}

static void line_table_free(void *pointer)
{
	struct line_table *table = pointer;
	g_clear_pointer(&table->rows, g_array_unref);
	g_clear_pointer(&table->statements, g_array_unref);
	g_clear_pointer(&table->own_files, g_ptr_array_unref);
	g_free(table);
}

struct lines *lines_new(struct frames *frames)
{
	struct lines *lines = g_new(struct lines, 1);
	*lines = (struct lines){frames, .owned = g_ptr_array_new_with_free_func(line_table_free)};
	table_init(&lines->tables);
	return lines;
}

void lines_free(struct lines *lines)
{
	table_clear(&lines->tables);
	g_ptr_array_unref(lines->owned);
	g_free(lines);
}

static struct line_table *read_table(Dwarf_CU *unit)
{
	struct line_table *table = g_new0(struct line_table, 1);
	Dwarf_Die die;
	if (!dwarf_cu_die(unit, &die, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    !dwarf_hasattr(&die, DW_AT_stmt_list))
		return table;
	Dwarf_Attribute attribute;
	table->directory = dwarf_formstring(dwarf_attr(&die, DW_AT_comp_dir, &attribute));
	table->damaged = !read_with_libdw(table, &die) && !read_ourselves(table, &die);
	return table;
}

static struct line_table *table_of(struct lines *lines, Dwarf_CU *unit)
{
	struct slot *slot = table_get(&lines->tables, (uintptr_t)unit, 0);
	if (!slot->pointer) {
		slot->pointer = read_table(unit);
		g_ptr_array_add(lines->owned, (void *)slot->pointer);
	}
	return (struct line_table *)slot->pointer;
}

void lines_join_split(struct lines *lines, Dwarf_CU *split, Dwarf_CU *skeleton)
{
	const struct line_table *table = table_of(lines, skeleton);
	table_get(&lines->tables, (uintptr_t)split, 0)->pointer = table;
}

static const char *file_of(struct lines *lines, const struct line_table *table, uint64_t number)
{
	const char *name = table->own_files && number < table->own_files->len
				   ? g_ptr_array_index(table->own_files, number)
				   : dwarf_filesrc(table->libdw_files, number, NULL, NULL);
	return frames_file(lines->frames, table->directory, name);
}

/*
 * A file number belongs to the unit that holds the attribute, which after LTO is another one.
 * dwarf_decl_file would refuse number 0, which clang uses in DWARF 5.
 */
const char *lines_file(struct lines *lines, Dwarf_Attribute *attribute)
{
	Dwarf_Word number;
	if (dwarf_formudata(attribute, &number))
		return frames_file(lines->frames, NULL, NULL);
	return file_of(lines, table_of(lines, attribute->cu), number);
}

static const struct line_row *row_at(const GArray *rows, uint64_t address, uint64_t *until)
{
	const struct line_row *all = (const struct line_row *)rows->data;
	size_t next = ARRAY_PARTITION(i, rows->len, all[i].address <= address);
	if (next < rows->len)
		*until = MIN(*until, all[next].address);
	return next && !all[next - 1].ends_sequence ? &all[next - 1] : NULL;
}

bool lines_locate(struct lines *lines, Dwarf_CU *unit, uint64_t address, struct frame *frame,
		  uint64_t *until)
{
	const struct line_table *table = table_of(lines, unit);
	const struct line_row *row = table->rows ? row_at(table->rows, address, until) : NULL;
	if (!row)
		return !table->damaged;
	frame->file = file_of(lines, table, row->file);
	frame->line = row->line;
	frame->discriminator = row->discriminator;
	return true;
}

static GArray *read_statements(Dwarf_CU *unit)
{
	Dwarf_Die die;
	struct line_header header;
	bool has_table = dwarf_cu_die(unit, &die, NULL, NULL, NULL, NULL, NULL, NULL) &&
			 line_header_read(&die, &header);
	return (has_table ? line_program_statements(&header) : NULL) ?: ARRAY_OF(struct line_row);
}

void lines_add_statements(struct lines *lines, Dwarf_CU *unit, uint64_t address, GArray *statements)
{
	struct line_table *table = table_of(lines, unit);
	if (!table->statements)
		table->statements = read_statements(unit);
	const struct line_row *rows = (const struct line_row *)table->statements->data;
	size_t count = table->statements->len;
	for (size_t i = ARRAY_PARTITION(at, count, rows[at].address < address);
	     i < count && rows[i].address == address; i++) {
		struct statement statement = {file_of(lines, table, rows[i].file), rows[i].line,
					      rows[i].discriminator};
		if (!rows[i].ends_sequence)
			g_array_append_val(statements, statement);
	}
}
