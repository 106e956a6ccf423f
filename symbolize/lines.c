#include "symbolize/lines.h"

#include "symbolize/die.h"

#include <dwarf.h>

struct lines {
	Dwarf_Lines *rows; /* by address, and then as in the file */
	size_t count;
	const char *directory;
	bool unreadable;
	size_t finger; /* the last search's result; the next is usually close behind it */
};

struct lines *lines_read(Dwarf_Die *unit)
{
	struct lines *lines = g_new0(struct lines, 1);
	lines->directory = die_directory(unit);
	if (dwarf_getsrclines(unit, &lines->rows, &lines->count)) {
		lines->count = 0;
		lines->unreadable = dwarf_hasattr(unit, DW_AT_stmt_list);
	}
	return lines;
}

void lines_free(struct lines *lines)
{
	g_free(lines);
}

bool lines_unreadable(const struct lines *lines)
{
	return lines->unreadable;
}

static bool starts_after(const struct lines *lines, size_t row, uint64_t address)
{
	Dwarf_Addr start;
	return dwarf_lineaddr(dwarf_onesrcline(lines->rows, row), &start) || start > address;
}

/* The number of rows that start at or before `address`. */
static size_t rows_up_to(const struct lines *lines, uint64_t address)
{
	size_t low = 0, high = lines->count;
	if (lines->finger && !starts_after(lines, lines->finger - 1, address)) {
		low = high = lines->finger;
		for (size_t step = 1; !starts_after(lines, high, address); step *= 2) {
			low = high + 1;
			high = MIN(high + step, lines->count);
		}
	}
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (starts_after(lines, middle, address))
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

void lines_locate(struct lines *lines, uint64_t address, struct frames *frames, struct frame *frame)
{
	lines->finger = rows_up_to(lines, address);
	if (!lines->finger)
		return;
	/* Of several rows at one address, only the last describes the instruction. */
	Dwarf_Line *row = dwarf_onesrcline(lines->rows, lines->finger - 1);
	bool past_end;
	int line;
	if (dwarf_lineendsequence(row, &past_end) || past_end || dwarf_lineno(row, &line))
		return;
	frame->file = frames_file(frames, lines->directory, dwarf_linesrc(row, NULL, NULL));
	frame->line = line;
	dwarf_linediscriminator(row, &frame->discriminator);
}
