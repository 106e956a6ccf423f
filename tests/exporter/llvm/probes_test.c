#include "tests/support/clang.h"

#define EXPORT "trace2prof export -f llvm-text -o -"

TEST(functions_of_one_name_keep_their_own_probes)
{
	/* One source file, compiled twice, gives even unique names twice. Only the first runs. */
	build_c_program(CLANG_X86 BY_PROBE);
	record_program("");
	CU_ASSERT(g_regex_match_simple("^_ZL8namesakei\\.__uniq\\.\\d+:100:100$", SHELL_OK(EXPORT),
				       G_REGEX_MULTILINE, 0));
}

static void check_refusal(const char *change, const char *message)
{
	SHELL_OK("llvm-objcopy-19 %s whole program", change);
	struct result result = shell(EXPORT);
	CHECK_EQUAL(result.status, 1);
	CHECK_CONTAINS(result.err, message);
}

TEST(damaged_or_removed_probes_give_no_profile)
{
	build_c_program(CLANG_X86 BY_PROBE);
	record_program("");
	SHELL_OK("mv program whole && llvm-objcopy-19 --dump-section .pseudo_probe=probes "
		 "--dump-section .pseudo_probe_desc=names whole && truncate -s -1 probes names");
	check_refusal("--update-section .pseudo_probe=probes", "damaged pseudo-probes");
	check_refusal("--update-section .pseudo_probe_desc=names", "damaged pseudo-probes");
	write_file("nested", until_test_ends(g_strnfill(99999, 1)));
	check_refusal("--update-section .pseudo_probe=nested", "damaged pseudo-probes");
	check_refusal("--remove-section .pseudo_probe", "pseudo-probes have been removed");
}

TEST(probes_are_found_in_a_debug_file)
{
	build_c_program(CLANG_X86 BY_PROBE);
	record_program("");
	const char *whole = SHELL_OK(EXPORT);
	SHELL_OK("cp program program.debug && "
		 "llvm-objcopy-19 --strip-all --add-gnu-debuglink=program.debug program");
	CHECK_LACKS(SHELL_OK("llvm-readelf-19 -S program"), ".pseudo_probe");
	CHECK_TEXT(SHELL_OK(EXPORT), whole);
}

static struct result export_with_probes_in(const char *object)
{
	SHELL_OK(CLANG_X86 BY_LINE " -c parts.c unit.c && " CLANG_X86 BY_PROBE
				   " -c %s && " CLANG_X86 " -o program parts.o unit.o idle.o",
		 object);
	record_program("");
	return shell(EXPORT);
}

TEST(a_build_with_probes_only_in_part_is_pointed_out)
{
	build_c_program(CLANG_X86 BY_LINE);
	struct result result = export_with_probes_in("unit.c");
	CHECK_EQUAL(result.status, 0);
	CHECK_CONTAINS(result.err, "but none in 6 of the 8 functions that ran");
	result = export_with_probes_in("-DENTRY=idle_unit unit.c -o idle.o");
	CHECK_EQUAL(result.status, 1);
	CHECK_CONTAINS(result.err, "but none in 7 of the 7 functions that ran");
}

static void check_entries_of_shop(const char *clang)
{
	SHELL_OK("trace2prof record --emulate -- ./program && trace2prof export -f llvm -o "
		 "out.prof");
	CHECK_CONTAINS(compile_with(clang, "shop.c", "out.prof"), "Applied 875 samples");
	const char *entries = captures(SHELL_OK(EXPORT), "^([a-z][^:]*):\\d+:([1-9]\\d*)$");
	CHECK_TEXT(one_line(sorted_lines(entries)),
		   "branchy 1000 dispatch 1000 in_library 1505 main 1 often 900 seldom 100 "
		   "split 1010 uses_split 1000");
}

TEST(clang_14_measures_probes_across_functions)
{
	SHELL_OK("cp '%s' . && " OLD_CLANG BY_PROBE " -c shop.c && " OLD_CLANG BY_PROBE
		 " -DLIBRARY -c shop.c -o old.o && " CLANG_X86 BY_PROBE
		 " -DLIBRARY -c shop.c -o new.o",
		 source_path("tests/programs/shop.c"));
	const char *const links[] = {"shop.o old.o", "shop.o new.o", "new.o shop.o"};
	for (size_t i = 0; i < G_N_ELEMENTS(links); i++) {
		SHELL_OK(OLD_CLANG " -o program %s", links[i]);
		check_entries_of_shop(OLD_CLANG BY_PROBE);
	}
}

TEST(a_function_that_ran_without_its_probes_is_not_cold)
{
	SHELL_OK("cp '%s' . && " CLANG_X86 BY_LINE " -DLIBRARY -c shop.c && " CLANG_X86 BY_PROBE
		 " -o program shop.c shop.o",
		 source_path("tests/programs/shop.c"));
	record_program("");
	CHECK_CONTAINS(shell("trace2prof export -f llvm -o out.prof").err, "but none in 1 of the");
	compile_with(CLANG_X86 BY_PROBE " -DLIBRARY", "shop.c", "out.prof");
	CHECK_EQUAL(entry_count("in_library"), -1);
}
