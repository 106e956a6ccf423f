#include "core/base/error.h"
#include "tests/exporter/llvm/profgen.h"

/* The profile for 7 runs of the instruction at `offset` in ./program. */
static const char *write_one(uint64_t offset, GError **error)
{
	g_autoptr(Profile) profile = profile_of("program");
	add_range(profile, offset, offset, 7);
	return our_text(profile, error);
}

static void check_failure(uint64_t offset, int code, const char *remedy)
{
	g_autoptr(GError) error = NULL;
	REQUIRE(!write_one(offset, &error) && g_error_matches(error, ERROR_DOMAIN, code));
	CHECK_CONTAINS(error->message, remedy);
}

TEST(code_without_dwarf_asks_for_it)
{
	build_c_program(GCC " -O2");
	check_failure(symbol_offset("program", "main"), ERROR_EMPTY, "build it with -g");
	build_c_program(GCC " -O2 -g");
	check_failure(symbol_offset("program", "_start"), ERROR_EMPTY, "the program's real work");
}

TEST(a_missing_binary_is_named)
{
	check_failure(0x1000, ERROR_EMPTY, "program does not exist; supply");
}

TEST(an_unreadable_line_table_gives_no_profile)
{
	build_c_program(GCC " -O2 -g");
	SHELL_OK("echo damaged >lines && llvm-objcopy-19 --update-section .debug_line=lines "
		 "program");
	check_failure(symbol_offset("program", "main"), ERROR_EMPTY, "line table");
}

TEST(a_name_cannot_break_the_format)
{
	write_file("odd.c", "void odd(void) __asm__(\"Xone_two\");\nvoid odd(void) {}\n");
	SHELL_OK(GCC " -O2 -g -shared odd.c -o program");
	uint64_t offset = symbol_offset("program", "Xone_two");
	SHELL_OK("LC_ALL=C sed -i 's/Xone_two/#one\\ntwo/g' program");
	CHECK_TEXT(write_one(offset, NULL), "?one?two:28:7\n 0: 7\n");
}
