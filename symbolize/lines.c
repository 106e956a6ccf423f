#include "symbolize/lines.h"

#include "core/base/array.h"
#include "symbolize/die.h"
#include "symbolize/line_program.h"

#include <dwarf.h>

struct lines {
	GArray *rows; /* of struct line_row, by address; NULL without a readable table */
	Dwarf_Files *files;
	const char *directory;
	bool unreadable;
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

static GArray *read_rows(Dwarf_Die *unit)
{
	Dwarf_Lines *table;
	size_t count;
	if (dwarf_getsrclines(unit, &table, &count))
		return NULL;
	bool has_discarded_code = address_of(table, 0) == 0;
	if (has_discarded_code)
		return line_program_rows(unit);

	GArray *rows = ARRAY_OF(struct line_row);
	for (size_t i = 0; i < count; i++) {
		/* Of several rows at one address, only the last describes an instruction. */
		if (address_of(table, i) == address_of(table, i + 1))
			continue;
		struct line_row row = row_from_libdw(dwarf_onesrcline(table, i));
		g_array_append_val(rows, row);
	}
	return rows;
}

struct lines *lines_read(Dwarf_Die *unit)
{
	struct lines *lines = g_new0(struct lines, 1);
	lines->directory = die_directory(unit);
	if (!dwarf_getsrcfiles(unit, &lines->files, NULL))
		lines->rows = read_rows(unit);
	lines->unreadable = !lines->rows && dwarf_hasattr(unit, DW_AT_stmt_list);
	return lines;
}

void lines_free(struct lines *lines)
{
	g_clear_pointer(&lines->rows, g_array_unref);
	g_free(lines);
}

bool lines_unreadable(const struct lines *lines)
{
	return lines->unreadable;
}

static const struct line_row *row_at(const GArray *rows, uint64_t address)
{
	const struct line_row *row = (const struct line_row *)rows->data;
	if (!rows->len || row->address > address)
		return NULL;
	for (size_t left = rows->len; left > 1; left -= left / 2)
		if (row[left / 2].address <= address)
			row += left / 2;
	return row->ends_sequence ? NULL : row;
}

void lines_locate(const struct lines *lines, uint64_t address, struct frames *frames,
		  struct frame *frame)
{
	const struct line_row *row = lines->rows ? row_at(lines->rows, address) : NULL;
	if (!row)
		return;
	frame->file = frames_file(frames, lines->directory,
				  dwarf_filesrc(lines->files, row->file, NULL, NULL));
	frame->line = row->line;
	frame->discriminator = row->discriminator;
}
