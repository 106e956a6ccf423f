/* The demo and the benchmark scripts. */
#include "tests/programs/scenarios.h"
#include "tests/support/outputs.h"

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
	const char *table = SHELL_OK(
		"RUNS=2 TRACE2PROF=$(command -v trace2prof) '%s' perf.data.zst / scenarios",
		source_path("tools/bench/export"));
	CHECK_EQUAL(count_matches(table, "^\\| (perf|trace2prof) .*\\| +[\\d.]+x \\| +\\d+ \\|$"),
		    7);
	uint64_t instructions = decimal(capture(table, "(\\d+) instructions"));
	REQUIRE(instructions > 300000);
	CU_ASSERT(decimal(capture(table, "(\\d+) samples")) >= instructions / 100000);
	CHECK_CONTAINS(SHELL_OK("zstd -q -d perf.data.zst && bench-workers perf.data /"),
		       " times as fast.");
}

TEST(the_symbolizing_benchmark_gets_one_profile_from_both_tools)
{
	CHECK_CONTAINS(SHELL_OK("UNITS=2 RUNS=1 TRACE2PROF=$(command -v trace2prof) '%s'",
				source_path("tools/bench/symbols")),
		       "\n| 2 of 2 units | ");
}
