/* record -f counts gives what export gives for a recording, and keeps no trace. */
#include "tests/recorder/relay.h"

static const char *ranges_of_relay(const char *input)
{
	return SHELL_OK("trace2prof export --strict --binary relay -f ranges -o - %s", input);
}

TEST_ON_BOTH(counts_of_many_parts_equal_those_of_the_recording)
{
	build_relay();
	/* No file may hold all of the trace, in memory either. */
	SHELL_OK("ulimit -f 12000; " RECORD_RELAY("-f counts") "one_after_another 4000000");
	CHECK_TEXT(SHELL_OK("ls"), "perf.counts\nrelay\n");
	SHELL_OK(RECORD_RELAY("") "one_after_another 4000000");
	REQUIRE(number_in(SHELL_OK("stat -c %%s perf.data")) > 16 << 20);
	CHECK_TEXT(ranges_of_relay("perf.counts"), ranges_of_relay("perf.data"));
	const char *stacks = stacks_of_work("perf.counts");
	CHECK_TEXT(stacks, stacks_of_work("perf.data"));
	CHECK_CONTAINS(stacks, "work_in_thread;work;odd");
	CHECK_LACKS(stacks, "[gap]");
	CHECK_TEXT(SHELL_OK("trace2prof report --json perf.counts | jq -r '.. | .name? // empty' | "
			    "grep -c '^renamed$'"),
		   "3\n");
}

TEST_ON(x86_64, the_status_is_the_programs_and_a_wrong_request_runs_nothing)
{
	build_relay();
	CHECK_EQUAL(shell(RECORD_RELAY("-f counts -o short") "alone 7").status, 1);
	CHECK_CONTAINS(stacks_of_work("short"), "main;work;even");

	struct result result = shell("trace2prof record --emulate -f counts -o no/file touch ran");
	CHECK_EQUAL(result.status, 1);
	CHECK_CONTAINS(result.err, "cannot write no/file");
	CHECK_EQUAL(shell("trace2prof record --emulate -f counts -o relay touch ran").status, 2);
	CHECK_EQUAL(shell("trace2prof record --emulate -f pprof touch ran").status, 2);
	CHECK_EQUAL(shell("trace2prof record -f counts touch ran").status, 2);
	CHECK_TEXT(SHELL_OK("ls"), "relay\nshort\n");
}
