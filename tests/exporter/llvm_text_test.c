#include "core/base/error.h"
#include "exporter/writer.h"
#include "tests/symbolize/programs.h"

/* The profile, or else the error, for 7 runs of the instruction at `offset` in ./program. */
static const char *write_one(uint64_t offset, int *error_code)
{
	g_autoptr(Profile) profile = profile_new();
	struct module *module = modules_intern(&profile->modules, "program", &(struct build_id){0});
	location_t at = location_at(module->index, offset);
	struct range_count range = {.first = at, .last = at, .count = 7};
	g_array_append_val(profile->ranges, range);

	g_autoptr(Binaries) binaries = binaries_new(&(struct binary_search){0}, NULL);
	g_autoptr(GPtrArray) modules = g_ptr_array_new();
	g_ptr_array_add(modules, module);
	g_autoptr(GString) out = g_string_new("");
	g_autoptr(GError) error = NULL;
	bool written = write_llvm_text(&(struct writer_input){profile, binaries, modules, NULL},
				       out, &error);
	*error_code = written ? -1 : error->code;
	return text("%s", written ? out->str : error->message);
}

static void check_failure(uint64_t offset, int expected_code, const char *remedy)
{
	int code;
	CHECK_CONTAINS(write_one(offset, &code), remedy);
	CHECK_EQUAL(code, expected_code);
}

TEST(code_without_dwarf_asks_for_it)
{
	build_c_program(GCC " -O2");
	check_failure(symbol_offset("program", "main"), ERROR_EMPTY, "build it with -g");
	build_c_program(GCC " -O2 -g");
	check_failure(symbol_offset("program", "_start"), ERROR_EMPTY, "build it with -g");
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
	check_failure(symbol_offset("program", "main"), ERROR_UNSUPPORTED, "line table");
}

TEST(a_name_cannot_break_the_format)
{
	write_file("odd.c", "void odd(void) __asm__(\"Xone_two\");\nvoid odd(void) {}\n");
	SHELL_OK(GCC " -O2 -g -shared odd.c -o program");
	uint64_t offset = symbol_offset("program", "Xone_two");
	SHELL_OK("LC_ALL=C sed -i 's/Xone_two/#one\\ntwo/g' program");
	int code;
	CHECK_TEXT(write_one(offset, &code), "?one?two:28:0\n 0: 7\n");
}
