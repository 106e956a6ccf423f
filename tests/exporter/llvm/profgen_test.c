#include "tests/exporter/llvm/profgen.h"
#include "tests/support/clang.h"

static const char *checked_profile(void)
{
	record_program("");
	return check_export("perf.data", "program");
}

/* Without the unit that repeats a static function, whose probes llvm-profgen misplaces. */
static void build_two_units(const char *compiler)
{
	SHELL_OK("cp '%s'/{parts,unit}.c . && %s -Didle_unit=other_unit -o program parts.c unit.c",
		 source_path("tests/programs"), compiler);
}

static const char *section_flags(void)
{
	return SHELL_OK("llvm-profdata-19 show --sample --show-sec-info-only ours.prof");
}

TEST(c_from_gcc)
{
	build_c_program(GCC " -O2 -g -freorder-blocks-and-partition");
	CHECK_CONTAINS(checked_profile(), " other_unit:100 sum:50 tail:50\n");
	build_c_program("x86_64-linux-gnu-gcc -O3 -gdwarf-4 -no-pie");
	CHECK_CONTAINS(checked_profile(), ": square:");
}

TEST(cxx_from_gcc)
{
	build_cxx_program(GXX " -O2 -g");
	CHECK_CONTAINS(checked_profile(), "_ZNK6shapes7PolygonILi3EE4areaEv:40");
}

TEST(cxx_from_clang)
{
	build_cxx_program(CLANGXX BY_LINE);
	const char *profile = checked_profile();
	CHECK_CONTAINS(profile, "_GLOBAL__sub_I_");
	CHECK_LACKS(profile, "__cxx_global_var_init");
}

TEST(cxx_with_probes)
{
	build_cxx_program("clang++-19 --target=x86_64-linux-gnu" BY_PROBE);
	CHECK_CONTAINS(checked_profile(), " _ZNK6shapes7PolygonILi3EE4areaEv:40");
}

TEST(clang_applies_lines_and_the_list_of_symbols)
{
	build_c_program(CLANG BY_LINE);
	CHECK_CONTAINS(checked_profile(), " other_unit:100 sum:50 tail:50\n");
	CHECK_CONTAINS(compile_with(CLANG BY_LINE, "parts.c", "ours.prof"), "Applied 200 samples");
	CHECK_EQUAL(entry_count("sum"), 50 + 1);
	CHECK_EQUAL(entry_count("unused"), 0);
	CHECK_CONTAINS(compile_with(CLANG BY_LINE, "parts.c", "ours.txt"), "Applied 200 samples");
	CHECK_EQUAL(entry_count("unused"), -1);
}

TEST(clang_applies_unique_names)
{
	const char *clang = CLANG_X86 " -O2 -gline-tables-only -fdebug-info-for-profiling "
				      "-funique-internal-linkage-names";
	build_c_program(clang);
	CHECK_CONTAINS(checked_profile(), ".__uniq.");
	CHECK_CONTAINS(section_flags(), "{uniq}");
	CHECK_CONTAINS(compile_with(clang, "unit.c", "ours.prof"), "Applied 100 samples");
	CHECK_EQUAL(entry_count("namesake"), 100 + 1);
}

static void check_flow_sensitive(const char *clang)
{
	build_c_program(clang);
	CU_ASSERT(g_regex_match_simple("\n \\d+\\.\\d{4,}: [1-9]", checked_profile(), 0, 0));
	CHECK_CONTAINS(section_flags(), "{fs-discriminator}");
	CHECK_CONTAINS(compile_with(clang, "parts.c", "ours.prof"), "Applied 200 samples");
	CHECK_EQUAL(entry_count("sum"), 50 + 1);
	/* The code generator reads the profile again, for the copies that it makes itself. */
	const char *remarks = SHELL_OK("%s -c parts.c -fprofile-sample-use=ours.prof "
				       "-Rpass-analysis=sample-profile 2>&1",
				       clang);
	CU_ASSERT(g_regex_match_simple("Applied [1-9].*offset: \\d+\\.\\d{4}", remarks, 0, 0));
}

TEST(clang_applies_flow_sensitive_discriminators)
{
	check_flow_sensitive(CLANG BY_LINE FLOW_SENSITIVE);
	check_flow_sensitive(CLANG_X86 BY_LINE FLOW_SENSITIVE);
}

static void check_probes(const char *clang)
{
	build_two_units(clang);
	CHECK_CONTAINS(checked_profile(), "!CFGChecksum: ");
	CHECK_CONTAINS(section_flags(), "{probe}");
	CHECK_CONTAINS(compile_with(clang, "parts.c", "ours.prof"),
		       "Applied 1594 samples from profile (ProbeId=4");
	CHECK_EQUAL(entry_count("sum"), 50);
}

TEST(clang_applies_probes)
{
	check_probes(CLANG BY_PROBE);
	check_probes(CLANG_X86 BY_PROBE);
	CHECK_CONTAINS(compile_with(CLANG_X86 BY_PROBE, "parts.c", "ours.txt"), "Applied 1594");
}

TEST(probes_with_flow_sensitive_discriminators)
{
	build_two_units(CLANG_X86 BY_PROBE FLOW_SENSITIVE);
	CU_ASSERT(g_regex_match_simple("\n \\d+\\.\\d+: [1-9]", checked_profile(), 0, 0));
}

TEST(probes_of_renamed_and_of_split_functions)
{
	build_two_units(CLANG_X86 BY_PROBE " -flto=thin");
	CHECK_CONTAINS(SHELL_OK("llvm-nm-19 program"), ".llvm.");
	CHECK_CONTAINS(checked_profile(), ":100:100\n");

	build_two_units(CLANG_X86 BY_PROBE
			" -fprofile-sample-use=ours.prof -fsplit-machine-functions "
			"-mllvm -mfs-psi-cutoff=900000");
	CHECK_CONTAINS(SHELL_OK("llvm-nm-19 program"), "main.cold");
	CHECK_CONTAINS(checked_profile(), ": 1594\n");
}

/* In large programs, merged code leaves some inlined probes without their stack. */
TEST(probes_that_have_lost_their_caller)
{
	SHELL_OK("cp '%s'/{parts,unit}.c . && " CLANG_X86 BY_PROBE
		 " -Didle_unit=other_unit -S parts.c && "
		 "sed -i -E '/[.]pseudoprobe/s/ @ [-0-9]+:[0-9]+//g' parts.s && " CLANG_X86 BY_PROBE
		 " -o program parts.s unit.c",
		 source_path("tests/programs"));
	const char *profile = checked_profile();
	CHECK_CONTAINS(profile, "\nmain:");
	CHECK_LACKS(profile, "square");
}
