/* The demo and the benchmark scripts. */
#include "tests/programs/scenarios.h"

TEST(the_demo_prints_the_hottest_functions_and_leaves_both_profiles)
{
	const char *out = SHELL_OK("'%s'", source_path("tools/demo/run"));
	CU_ASSERT(g_regex_match_simple("^ +\\d+ +[\\d.]+%  make_word$", out, G_REGEX_MULTILINE, 0));
	CHECK_CONTAINS(SHELL_OK("llvm-profdata-19 show --sample words.prof"), "Function: main");
	CHECK_CONTAINS(SHELL_OK("zcat words.pb.gz | strings"), "count_word");
}

TEST_ON_BOTH(the_benchmark_gives_both_tools_the_same_work)
{
	build_scenarios("-g");
	SHELL_OK(RECORD "calls 20000 && zstd -q --rm perf.data");
	SHELL_OK("RUNS=2 TRACE2PROF=$(command -v trace2prof) '%s' perf.data.zst / "
		 "scenarios > table",
		 source_path("tools/bench/export"));
	CHECK_TEXT(
		SHELL_OK("grep -cP '^\\| (perf|trace2prof) .*\\| +[\\d.]+x \\| +\\d+ \\|$' table"),
		"7\n");
	uint64_t instructions = number_in(SHELL_OK("grep -oP '\\d+(?= instructions)' table"));
	REQUIRE(instructions > 300000);
	CU_ASSERT(number_in(SHELL_OK("grep -oP '\\d+(?= samples)' table")) >=
		  instructions / 100000);
	CHECK_CONTAINS(SHELL_OK("zstd -q -d perf.data.zst && bench-workers perf.data /"),
		       " times as fast.");
}

TEST(the_symbolizing_benchmark_gets_one_profile_from_both_tools)
{
	CHECK_CONTAINS(SHELL_OK("UNITS=2 RUNS=1 TRACE2PROF=$(command -v trace2prof) '%s'",
				source_path("tools/bench/symbols")),
		       "\n| 2 of 2 units | ");
}
