#include "symbolize/binary/binary.h"
#include "tests/programs/parts.h"

static uint64_t start_of(struct binary *binary, uint64_t offset)
{
	uint64_t start;
	return binary_function_start(binary, offset, &start, NULL) ? start : UINT64_MAX;
}

static const char *name_at(struct binary *binary, uint64_t offset)
{
	const struct frame *frame = binary_frame_at(binary, offset);
	return frame ? frame->function->name : "";
}

TEST(offsets_are_converted_whatever_the_layout)
{
	const char *compilers[] = {GCC " -O2", GCC " -O2 -no-pie", CLANG " -O2"};
	for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
		build_c_program(compilers[i]);
		g_autoptr(Binary) binary = binary_open_elf("program", NULL);
		uint64_t entry = symbol_offset("program", "_start");
		uint64_t main_start = symbol_offset("program", "main");
		CU_ASSERT(binary_is_entry_point(binary, entry));
		CU_ASSERT(!binary_is_entry_point(binary, main_start));
		CHECK_EQUAL(start_of(binary, main_start + 8), main_start);
		CHECK_EQUAL(start_of(binary, 0), UINT64_MAX);
	}
}

TEST(a_stripped_function_has_bounds_and_not_its_neighbours_name)
{
	write_file("library.cpp", "extern \"C\" {\n"
				  "void outside();\n"
				  "void shown() { outside(); }\n"
				  "static void hidden() { try { outside(); } catch (...) {} }\n"
				  "void after() { hidden(); }\n"
				  "}\n");
	const char *compilers[] = {GXX, "g++"};
	for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
		SHELL_OK("%s -shared -fPIC library.cpp -o full && llvm-strip-19 full -o stripped",
			 compilers[i]);
		g_autoptr(Binary) binary = binary_open_elf("stripped", NULL);
		uint64_t shown = symbol_offset("full", "shown");
		uint64_t hidden = symbol_offset("full", "hidden");
		CHECK_TEXT(name_at(binary, shown + 4), "shown");
		CHECK_TEXT(name_at(binary, hidden + 4), "");
		CHECK_EQUAL(start_of(binary, symbol_offset("full", "after") - 1), hidden);
	}
}

TEST(assembly_symbols_need_no_size_or_type)
{
	write_file("code.s", ".globl _start, __public, public\n"
			     "_start: nop; nop\n"
			     ".type public, %function\n"
			     "__public: public: nop\n"
			     "label: nop\n"
			     ".size public, 8; .size __public, 8\n"
			     "nop\n");
	SHELL_OK(GCC " -nostdlib -static code.s -o program");
	g_autoptr(Binary) binary = binary_open_elf("program", NULL);
	uint64_t start = symbol_offset("program", "_start");
	CHECK_TEXT(name_at(binary, start + 4), "_start");
	CHECK_TEXT(name_at(binary, start + 12), "public");
	CHECK_EQUAL(start_of(binary, start + 16), UINT64_MAX);
}

TEST(stubs_are_named_after_their_targets)
{
	const char *compilers[] = {
		GCC,
		(GCC " -no-pie -mbranch-protection=standard -Wl,-z,force-bti"),
		CLANG,
		"gcc",
		"gcc -fcf-protection -Wl,-z,ibtplt",
		"clang-19 -Qunused-arguments -fuse-ld=lld",
	};
	for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
		build_c_program(compilers[i]);
		g_autoptr(Binary) binary = binary_open_elf("program", NULL);
		/* `complain` makes one call, and it is to fprintf. */
		const char *listing =
			SHELL_OK("llvm-objdump-19 --disassemble-symbols=complain program");
		uint64_t stub =
			hex(capture(listing, "\t(?:bl|callq)\t(0x\\w+)")) - code_bias("program");
		CHECK_TEXT(name_at(binary, stub), "fprintf@plt");
		CHECK_EQUAL(start_of(binary, stub + 4), stub);
	}
}

TEST(units_of_types_are_no_damage)
{
	write_file("types.cpp", "struct pair { int a, b; } pair;\nint main() { return pair.b; }\n");
	SHELL_OK(GXX " -gdwarf-4 -fdebug-types-section types.cpp -o program");
	g_autoptr(Binary) binary = binary_open_elf("program", NULL);
	g_autoptr(GPtrArray) names = binary_function_names(binary);
	CHECK_EQUAL(names->len, 1);
	g_autofree char *problem = binary_debug_problem(binary);
	CHECK_TEXT(problem ?: "", "");
}
