/* Time as a weight and as a selection, and calls that the trace cuts. */
#include "tests/decoder/calls/chase.h"

static const char *calls_of(const char *function, const char *options)
{
	return SHELL_OK("trace2prof calls --symfs . --json --function %s %s", function, options);
}

static const char *stacks_of(const char *options)
{
	return spell_stacks(SHELL_OK("trace2prof export --symfs . -f folded -o - %s", options));
}

static const char *own_times(const char *arguments)
{
	SHELL_OK("trace2prof export --symfs . -o out %s", arguments);
	const char *top =
		SHELL_OK("go tool pprof -top -nodefraction 0 -unit ns -sample_index time out");
	return sorted_lines(captures(top, "^ *([1-9]\\d*)ns .*% +(\\w+)$"));
}

TEST(a_pointer_chase_has_5_percent_of_the_instructions_and_98_of_the_time)
{
	record_chase(TIMED);
	const char *times = "2352 chase\n36 compute\n4 wait\n8 serve\n";
	CHECK_TEXT(own_times(""), times);
	CHECK_TEXT(own_times("--decoder reference"), times);
	CHECK_TEXT(own_times("--max-stacks 1"), times);
	SHELL_OK("trace2prof export --symfs . -f counts -o kept");
	CHECK_TEXT(own_times("kept"), times);
	CHECK_TEXT(own_times("--within chase --call 2"), "1952 chase\n");

	CHECK_CONTAINS(unpadded(SHELL_OK("trace2prof report --symfs .")),
		       "\n98.00% 2352 4.95% chase ");
	CHECK_CONTAINS(flame_data(SHELL_OK("trace2prof export --symfs . -f flamegraph -o -")),
		       "\"nanoseconds\"");
}

TEST(a_call_s_time_leaves_out_its_wait_and_its_elapsed_time_does_not)
{
	record_chase(TIMED);
	CHECK_TEXT(rows_at(calls_of("chase", "--sort time"), "slowest", "call nanoseconds start"),
		   "2 1952 1001444\n1 400 1020\n");
	CHECK_TEXT(values_at(calls_of("wait", ""), "nanoseconds.median elapsed_nanoseconds.median"),
		   "2 1000002");
	CHECK_CONTAINS(unpadded(SHELL_OK("trace2prof calls --symfs . --function wait")),
		       "\n2 2 2 1000002 100 chase serve\n");
}

TEST(cycles_are_a_cost_too)
{
	begin_chase((struct etm_setup){.config = CONFIG_CYCLES});
	/* The threshold is 16, to which these add 4 and 1000. */
	etm_write(at(0, 90), "sync on serve/100 #0f EE computed E #0c04 E chased #0ee807");
	CHECK_TEXT(values_at(calls_of("chase", "--sort cycles"), "slowest.0.cycles"), "1016");
	CHECK_CONTAINS(shell("trace2prof calls --symfs . --function chase --sort time").err,
		       "no measured time");
}

TEST(a_span_is_given_by_the_clock_or_from_the_start)
{
	record_chase(TIMED);
	CHECK_TEXT(stacks_of("--time 0.00000102,0.00000142"), "serve;chase:5");
	CHECK_TEXT(stacks_of("--time 20ns,0.42us"), "serve;chase:5");
	CHECK_TEXT(stacks_of("--time 92i,97i"), "serve;chase:5");
	CHECK_TEXT(stacks_of("--time ,19ns"), sorted_words("serve:1 serve;compute:90"));
	CHECK_TEXT(stacks_of("--time 1ms, --within chase"), "serve;chase:5");
	CHECK_TEXT(rows_at(calls_of("chase", "--time 1ms,"), "slowest", "call"), "2\n");
	CHECK_TEXT(rows_at(calls_of("wait", "--time ,1us"), "slowest", "call cut_by"),
		   "1 [\"selection\"]\n");
	struct result result = shell("trace2prof export --symfs . -o out --time 5,6");
	CHECK_EQUAL(result.status, 1);
	CHECK_CONTAINS(result.err, "from second 0.000001000 to 0.002003400");
}

TEST(a_trace_without_time_takes_only_instructions)
{
	record_chase((struct etm_setup){0});
	CHECK_TEXT(stacks_of("--time 92i,97i"), "serve;chase:5");
	CHECK_CONTAINS(shell("trace2prof export --symfs . -o out --time 1ms,").err,
		       "give --time in instructions");
	CHECK_LACKS(calls_of("chase", ""), "nanoseconds");
}

TEST(a_call_that_a_gap_cuts_is_partial_and_outside_the_distribution)
{
	begin_chase((struct etm_setup){0});
	etm_write(
		at(0, 90),
		"sync on chased/100 E svc:woken on woken E waited EEE computed EE chased "
		"E svc:woken overflow sync on waited/100 E overflow sync on woken/100 E waited E");
	const char *calls = calls_of("wait", "");
	CHECK_TEXT(values_at(calls, "calls partial found_running instructions.least"), "2 1 1 2");
	CHECK_TEXT(rows_at(calls, "slowest", "call instructions cut_by"),
		   "1 2 []\n2 1 [\"gap\"]\n");
	CHECK_CONTAINS(shell("trace2prof export --symfs . -o out --within wait --call 2").err,
		       "only the first part");
}

TEST(a_call_out_of_the_filter_is_marked)
{
	begin_chase((struct etm_setup){0});
	etm_write(at(0, 90),
		  "sync on serve/100 E on computed EE chased E svc:woken on woken E waited E");
	CHECK_TEXT(values_at(calls_of("serve", ""), "slowest.0.cut_by"), "[\"end\",\"untraced\"]");
}
