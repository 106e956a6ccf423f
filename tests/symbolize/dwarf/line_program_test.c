/* Line programs that compilers seldom write. frames_test.c has the usual ones. */
#include "symbolize/dwarf/line_program.h"
#include "tests/support/check.h"

#include <dwarf.h>

#define AT(address) 0, 3, DW_LNE_set_address, (address) & 0xff, (address) >> 8
#define NEXT_LINE DW_LNS_advance_line, 1, DW_LNS_copy
#define END_AT(address) AT(address), 0, 1, DW_LNE_end_sequence

/* The lines at 0x100, 0x110, 0x120 and 0x130. */
static const char *lines_of(const uint8_t *program, size_t size)
{
	struct line_header header = {.instruction_size = 1,
				     .line_range = 14,
				     .first_special = DW_LNS_fixed_advance_pc + 1,
				     .program = cursor_over(program, size)};
	struct line_rows *rows = line_program_run(&header, LINES_OF_INSTRUCTIONS);
	if (!rows)
		return "damaged";
	const char *lines = "";
	for (uint64_t address = 0x100; address <= 0x130; address += 0x10) {
		const struct line_row *row = line_rows_covering(rows, address, &(uint64_t){0});
		lines = text("%s%s", lines, row ? text("%u", row->line) : "-");
	}
	line_rows_free(rows);
	return lines;
}

#define LINES_OF(...) lines_of((uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))

TEST(rows_may_come_out_of_order)
{
	CHECK_TEXT(LINES_OF(AT(0x100), NEXT_LINE, AT(0x120), NEXT_LINE, AT(0x110), NEXT_LINE,
			    END_AT(0x130)),
		   "243-");
}

TEST(of_folded_functions_the_first_gives_all_lines)
{
	CHECK_TEXT(LINES_OF(AT(0x100), NEXT_LINE, AT(0x120), NEXT_LINE, END_AT(0x130), AT(0x100),
			    NEXT_LINE, NEXT_LINE, NEXT_LINE, AT(0x110), NEXT_LINE, END_AT(0x130)),
		   "223-");
}

TEST(a_row_at_the_end_of_its_sequence_covers_nothing)
{
	CHECK_TEXT(LINES_OF(AT(0x100), NEXT_LINE, AT(0x110), NEXT_LINE, END_AT(0x110), AT(0x130),
			    NEXT_LINE, END_AT(0x140)),
		   "2--2");
}

TEST(an_operation_that_is_cut_short_is_damage)
{
	CHECK_TEXT(LINES_OF(AT(0x100), NEXT_LINE, END_AT(0x110), DW_LNS_advance_pc), "damaged");
}
