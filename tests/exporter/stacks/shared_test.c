/* The formats with call stacks, end to end on the shared recordings. */
#include "tests/support/reference.h"

static void export(const char *recording, const char *format)
{
	SHELL_OK("trace2prof export --symfs '%s' '%s.data' -f %s -o out", emulated("sysroot"),
		 emulated(recording), format);
}

TEST(pprof_totals_are_the_instructions_that_ran)
{
	char **recordings = recordings_named("et[em]-|pt-cpu");
	REQUIRE(*recordings);
	FOR_EACH(recording, recordings) {
		export(recording, "pprof");
		check_equal(pprof_total("out"), true_total(recording), recording, __FILE__,
			    __LINE__);
	}
}

TEST(pprof_shows_a_thread_whole_and_under_main)
{
	export("etm-thread", "pprof");
	struct result top = shell("go tool pprof -top -cum out");
	CHECK_TEXT(top.err, "");
	uint64_t total = true_total("etm-thread");
	CHECK_EQUAL(decimal(capture(top.out, "of (\\d+) total")), total);
	CU_ASSERT(decimal(capture(top.out, "(\\d+) +\\S+% +main$")) >= 0.95 * total);
	CHECK_CONTAINS(top.out, "File: orders\n");
	CHECK_CONTAINS(top.out, " sqlite3VdbeExec\n");
	CHECK_LACKS(top.out, "Pruned");
}

TEST(folded_stacks_are_sorted_distinct_and_sum_to_the_total)
{
	export("etm-cpu", "folded");
	const char *folded = read_file("out"), *stacks = bare_stacks(folded);
	CHECK_EQUAL(sum_of_lines(folded), true_total("etm-cpu"));
	CHECK_TEXT(folded, sorted_lines(folded));
	CHECK_TEXT(distinct_lines(stacks), sorted_lines(stacks));
	CHECK_CONTAINS(folded, ";std::vector::");
}
