/* The formats with call stacks, end to end on the shared recordings. */
#include "tests/support/shell.h"

static const char *emulated(const char *name)
{
	return shared_path(text("recordings/emulated/%s", name));
}

static void export(const char *recording, const char *format)
{
	SHELL_OK("trace2prof export --symfs '%s' '%s.data' -f %s -o out", emulated("sysroot"),
		 emulated(recording), format);
}

static uint64_t number(const char *digits)
{
	return g_ascii_strtoull(digits, NULL, 10);
}

static uint64_t true_total(const char *recording)
{
	return number(SHELL_OK("awk '$1 == \"%s\" { print $2 }' '%s'", recording,
			       emulated("instructions.tsv")));
}

TEST(pprof_totals_are_the_instructions_that_ran)
{
	g_auto(GStrv) recordings = g_strsplit(
		SHELL_OK("grep -Eo '^(et[em]-[a-z-]+|pt-cpu)' '%s'", emulated("instructions.tsv")),
		"\n", 0);
	REQUIRE(g_strv_length(recordings) > 1);
	for (char **recording = recordings; **recording; recording++) {
		export(*recording, "pprof");
		/* With no sample in focus, pprof gives the total without building its graph. */
		const char *total = SHELL_OK("go tool pprof -top -tagfocus comm=none out | grep "
					     "-Po 'of \\K\\d+(?= total)'");
		CHECK_TEXT(text("%s %s", *recording, total),
			   text("%s %" G_GUINT64_FORMAT "\n", *recording, true_total(*recording)));
	}
}

TEST(pprof_shows_a_thread_whole_and_under_main)
{
	export("etm-thread", "pprof");
	struct result top =
		shell("go tool pprof -top -cum out | tee top | awk '$6 == \"main\" { print $4 }'");
	CHECK_TEXT(top.err, "");
	CU_ASSERT(number(top.out) >= 0.95 * true_total("etm-thread"));
	CHECK_CONTAINS(read_file("top"), "File: orders\n");
	CHECK_CONTAINS(read_file("top"), " sqlite3VdbeExec\n");
	CHECK_LACKS(read_file("top"), "Pruned");
}

TEST(folded_stacks_are_sorted_distinct_and_sum_to_the_total)
{
	export("etm-cpu", "folded");
	CHECK_EQUAL(number(SHELL_OK("awk '{ sum += $NF } END { print sum }' out")),
		    true_total("etm-cpu"));
	CHECK_EQUAL(shell("LC_ALL=C sort -c out").status, 0);
	CHECK_TEXT(SHELL_OK("sed -E 's/ [0-9]+$//' out | sort | uniq -d"), "");
	CHECK_CONTAINS(read_file("out"), ";std::vector::");
}
