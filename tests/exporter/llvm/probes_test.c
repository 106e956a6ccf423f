#include "tests/exporter/llvm/clang.h"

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
	SHELL_OK("head -c 99999 /dev/zero | tr '\\0' '\\1' >nested");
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
