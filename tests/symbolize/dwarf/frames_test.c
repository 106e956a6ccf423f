#include "core/base/array.h"
#include "tests/symbolize/dwarf/symbolizer.h"

static void check_every_address(void)
{
	char **extent = section_extent(".text");
	uint64_t start = hex(extent[0]), size = hex(extent[1]);
	g_autoptr(GArray) offsets = ARRAY_OF(uint64_t);
	for (uint64_t offset = start; offset < start + size; offset += 4)
		g_array_append_val(offsets, offset);
	CU_ASSERT(check_stacks("program", offsets) > 0);
}

TEST(c_stacks_agree_with_llvm_symbolizer)
{
	const char *compilers[] = {
		GCC " -O2 -g",
		GCC " -O3 -gdwarf-4 -no-pie -freorder-blocks-and-partition",
		GCC " -O2 -g -flto",
		GCC " -O2 -g -gz -ffunction-sections -Wl,--gc-sections",
		CLANG " -O2 -g -fdebug-info-for-profiling",
		CLANG " -O2 -gdwarf-4 -ffunction-sections -Wl,--gc-sections",
		CLANG " -O2 -gline-tables-only",
		CLANG " -O2 -g -fpseudo-probe-for-profiling",
		CLANG " -O2 -gdwarf-4 -fpseudo-probe-for-profiling",
		CLANG " -O2 -g -gsplit-dwarf -fpseudo-probe-for-profiling",
		GCC " -O2 -gdwarf-4 -gsplit-dwarf",
		CLANG " -O2 -g -gdwarf64",
		"gcc -O2 -gdwarf-3 -ffunction-sections -Wl,--gc-sections",
	};
	for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
		build_c_program(compilers[i]);
		check_every_address();
	}
}

TEST(cxx_stacks_agree_with_llvm_symbolizer)
{
	build_cxx_program(GXX " -O2 -g");
	check_every_address();
	build_cxx_program(CLANGXX " -O2 -g -fdebug-info-for-profiling");
	check_every_address();
}

TEST(the_executed_templates_of_the_standard_library_agree_on_both_architectures)
{
	write_file("names.cpp",
		   "#include <map>\n#include <string>\n"
		   "int main() { std::map<std::string, int> counts;\n"
		   "for (int i = 0; i < 300; i++) counts[std::to_string(i % 97)]++; }\n");
	const char *compilers[] = {GXX, "x86_64-linux-gnu-g++"};
	for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
		SHELL_OK("%s -O2 -g names.cpp -o program && trace2prof record --emulate ./program",
			 compilers[i]);
		const char *ranges = SHELL_OK("trace2prof export --binary program -f ranges -o -");
		CU_ASSERT(check_executed_stacks("program", ranges, i ? 1 : 4) > 200);
	}
}

TEST(a_discarded_functions_lines_stay_out_of_live_code)
{
	/* Its rows run from address 0 across all of this PIE. */
	SHELL_OK("{ echo 'volatile int sink; void discarded(void) {'; seq -f 'sink = %%g;' 900; "
		 "echo '} static int twice(void) { return sink + sink; }'; "
		 "echo 'int main(void) { return twice() * twice(); }'; } >big.c && " GCC
		 " -O2 -g -ffunction-sections -Wl,--gc-sections big.c -o program");
	check_every_address();
}

TEST(equal_stacks_and_functions_are_one_object)
{
	build_c_program(GCC " -O2 -g");
	g_autoptr(Binary) binary = binary_open_elf("program", NULL);
	g_autoptr(GHashTable) by_text = g_hash_table_new(g_str_hash, g_str_equal);
	const struct function *square = NULL;
	size_t size, repeats = 0, squares = 0;
	binary_bytes(binary, &size);
	for (uint64_t offset = 0; offset < size; offset += 4) {
		const struct frame *frame = binary_frame_at(binary, offset);
		if (!frame)
			continue;
		GString *stack = g_string_new("");
		describe_stack(stack, frame);
		char *key = until_test_ends(g_string_free(stack, false));
		const struct frame *earlier = g_hash_table_lookup(by_text, key);
		repeats += earlier != NULL;
		REQUIRE(!earlier || earlier == frame);
		g_hash_table_insert(by_text, key, (void *)frame);
		if (!earlier && g_str_equal(frame->function->name, "square")) {
			REQUIRE(!squares++ || frame->function == square);
			square = frame->function;
		}
	}
	CU_ASSERT(repeats > 10 && squares > 2);
}

TEST(a_function_knows_where_it_was_declared)
{
	const char *compilers[] = {GCC " -O2 -g", GCC " -O2 -g -flto", CLANG " -O2 -g"};
	for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
		build_c_program(compilers[i]);
		g_autoptr(Binary) binary = binary_open_elf("program", NULL);
		const struct frame *frame =
			binary_frame_at(binary, symbol_offset("program", "tail"));
		REQUIRE(frame);
		const char *before = capture(read_file("parts.c"), "(?s).*?int tail\\(");
		CHECK_TEXT(frame->function->file,
			   until_test_ends(g_canonicalize_filename("parts.c", NULL)));
		CHECK_EQUAL(frame->function->line, count_matches(before, "\n") + 1);
	}
}

TEST(without_dwarf_a_symbol_names_the_frame)
{
	build_c_program(GCC " -O2");
	g_autoptr(Binary) binary = binary_open_elf("program", NULL);
	const struct frame *frame = binary_frame_at(binary, symbol_offset("program", "tail") + 4);
	REQUIRE(frame);
	CHECK_TEXT(frame->function->name, "tail");
	CU_ASSERT(!frame->function->in_dwarf && !frame->caller && !frame->line && !*frame->file);
	CU_ASSERT_PTR_NULL(binary_frame_at(binary, UINT64_C(1) << 40));
}

TEST(a_function_with_lines_and_no_dwarf_entry_keeps_its_lines)
{
	write_file("one.c", "\n\nint main(void) { return 0; }\n");
	SHELL_OK(CLANG " -O2 -gline-tables-only -o program one.c");
	g_autoptr(Binary) binary = binary_open_elf("program", NULL);
	const struct frame *frame = binary_frame_at(binary, symbol_offset("program", "main"));
	REQUIRE(frame);
	CHECK_TEXT(frame->function->name, "main");
	CHECK_CONTAINS(frame->file, "/one.c");
	CHECK_EQUAL(frame->line, 3);
}

TEST(parts_take_in_cold_code_and_namesakes_in_other_units)
{
	build_c_program("gcc -O2 -g");
	g_autoptr(Binary) binary = binary_open_elf("program", NULL);
	g_autoptr(GArray) parts = binary_parts_named(binary, "namesake");
	g_autoptr(GString) ours = g_string_new("");
	ARRAY_FOREACH(struct code_part, part, parts)
		g_string_append_printf(ours, "%016" PRIx64 " %016" PRIx64 " t %s\n", part->start,
				       part->end - part->start, part->symbol);
	CHECK_EQUAL(parts->len, 4);
	CHECK_TEXT(sorted_lines(ours->str),
		   lines_with(SHELL_OK("llvm-nm-19 -Sn program"), "namesake"));
}

TEST(damaged_files_never_give_a_broken_frame)
{
	build_c_program(GCC " -O2 -g -ffunction-sections -Wl,--gc-sections");
	char *whole;
	size_t size, frames = 0;
	REQUIRE(g_file_get_contents("program", &whole, &size, NULL));
	until_test_ends(whole);
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (int round = 0; round < 200; round++) {
		g_autofree char *copy = g_memdup2(whole, size);
		/* The file is mostly padding; the debug sections and tables are at its end. */
		for (int i = 0; i < 8; i++)
			copy[size - 1 - g_rand_int_range(random, 0, 12000)] = g_rand_int(random);
		write_bytes("damaged", copy, size);
		g_autoptr(Binary) binary = binary_open_elf("damaged", NULL);
		for (uint64_t offset = 0; binary && offset < 4096; offset += 4)
			for (const struct frame *frame = binary_frame_at(binary, offset); frame;
			     frame = frame->caller, frames++)
				REQUIRE(frame->file && frame->function->file &&
					*frame->function->name);
	}
	CU_ASSERT(frames > 0);
}
