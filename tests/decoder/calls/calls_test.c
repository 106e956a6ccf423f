/* Single calls of a real execution, and excerpts of it. */
#include "tests/decoder/calls/requests.h"

static uint64_t instructions_within(const char *options)
{
	return sum_of_lines(SHELL_OK("trace2prof export -f folded -o - %s", options));
}

static void check_refusal(const char *arguments, int status, const char *message)
{
	struct result result = shell("trace2prof %s", arguments);
	CHECK_EQUAL(result.status, status);
	CHECK_CONTAINS(result.err, message);
}

static void check_slow_request(void)
{
	const char *calls = calls_of("handle", "--slowest 2");
	CHECK_TEXT(values_at(calls, "calls partial slowest.0.call slowest.1.call slowest.0.thread "
				    "slowest.0.callers.0 slowest.0.callers.1"),
		   "199 0 137 2 \"requests\" \"serve\" \"main\"");
	/* The sizes are 100 to 102 and 50000, and a tail call does the work. */
	uint64_t least = number_at(calls, "instructions.least");
	uint64_t round = number_at(calls, "instructions.median") - least;
	uint64_t slowest = number_at(calls, "slowest.0.instructions");
	CHECK_EQUAL(slowest, least + 49900 * round);
	CHECK_EQUAL(number_at(calls, "instructions.p99"), least + 2 * round);

	CHECK_EQUAL(instructions_within("--within handle --call 137"), slowest);
	CHECK_EQUAL(instructions_within("--within handle"), number_at(calls, "instructions.total"));
	const char *profile = SHELL_OK("trace2prof export --within handle --call 137 -f llvm-text "
				       "--stats stats.json -o -");
	CHECK_EQUAL(number_at(read_file("stats.json"), "instructions"), slowest);
	CHECK_TEXT(sorted_lines(captures(profile, "^(\\w+):\\d+:(\\d+)$")),
		   "handle 1\nparse 1\nspin 2\n");
}

static void check_recursion_and_unwinding(void)
{
	const char *calls = calls_of("descend", "");
	CHECK_TEXT(rows_at(calls, "slowest", "call"), "1\n2\n3\n4\n5\n");
	CHECK_EQUAL(number_at(calls, "instructions.total"),
		    number_at(calls, "instructions.largest"));
	CHECK_EQUAL(instructions_within("--within descend --call 3"),
		    number_at(calls, "slowest.2.instructions"));

	/* A million rounds follow each way out. */
	calls = calls_of("leave", "");
	CHECK_TEXT(rows_at(calls, "slowest", "call partial"), "2 false\n3 false\n1 false\n");
	CU_ASSERT(number_at(calls, "instructions.total") < 1000000);
	CHECK_TEXT(values_at(calls_of("quit", ""),
			     "calls partial instructions.median slowest.0.cut_by"),
		   "1 1 null [\"end\"]");
	CHECK_TEXT(values_at(calls_of("on_signal", ""), "calls partial"), "1 0");
}

/* Each of the first lasts until the last returns. Those after 255 in a row are cut. */
static void check_tail_calls(void)
{
	const char *calls = calls_of("ping", "--slowest 2");
	CHECK_TEXT(values_at(calls, "calls partial slowest.0.call slowest.1.call"), "201 72 1 2");
	CU_ASSERT(number_at(calls, "slowest.0.instructions") > 1000);
	CHECK_EQUAL(number_at(calls, "slowest.0.instructions"),
		    number_at(calls, "instructions.total"));
}

static void check_names(void)
{
	CHECK_EQUAL(number_at(calls_of("handle (requests, requests.cpp)", ""), "calls"), 199);
	check_refusal("calls --function 'handle (other.cpp)'", 1, "no function named");
	CHECK_TEXT(strings_at(calls_of("shop::put", ""), "slowest", "function"),
		   "shop::put(char const*)\nshop::put(int)\n");
	CHECK_EQUAL(number_at(calls_of("shop::put(int)", ""), "calls"), 1);
	CHECK_EQUAL(number_at(calls_of("shop::take<double>", ""), "calls"), 1);
	CHECK_TEXT(values_at(calls_of("check", ""), "calls slowest.0.call"), "5 5");
	check_refusal("calls --function only_inlined", 1, "holds it:\n  parse\n");
	check_refusal("calls --function never_run", 1, "/requests, but never ran");
	check_refusal("export -o out --within handel", 1, "such as:\n  handle\n");
	check_refusal("export -o out --within handle --call 200", 1, "is number 199");
}

TEST_ON_BOTH(each_call_has_its_number_and_its_cost)
{
	build_requests();
	record_requests("");
	check_slow_request();
	check_recursion_and_unwinding();
	check_tail_calls();
	if (machine != &x86_64)
		return;
	check_names();
	SHELL_OK("objcopy --strip-debug requests");
	CHECK_TEXT(values_at(calls_of("check", ""), "calls found_running slowest.0.call"), "5 0 5");
}

TEST_ON(x86_64, threads_processes_and_fibers_keep_their_calls_apart)
{
	build_requests();
	record_requests("turns");
	const char *calls = calls_of("handle", "");
	CHECK_TEXT(rows_at(calls, "slowest", "call callers.0"),
		   "4 \"take_turns\"\n3 \"take_turns\"\n2 \"in_thread\"\n1 \"take_turns\"\n");
	CHECK_EQUAL(count_matches(distinct_lines(rows_at(calls, "slowest", "tid")), "\n"), 3);
	CHECK_EQUAL(instructions_within("--within handle --call 3 -j 2"),
		    number_at(calls, "slowest.1.instructions"));

	/* It runs 2000 rounds of 4 instructions, and the scheduler 100000 in between. */
	record_requests("1");
	calls = calls_of("red_request", "");
	CHECK_TEXT(values_at(calls, "calls partial"), "1 0");
	CHECK_EQUAL(number_at(calls, "slowest.0.instructions") / 1000, 8);
	CHECK_EQUAL(instructions_within("--within red_request --call 1"),
		    number_at(calls, "slowest.0.instructions"));

	record_requests("2");
	calls = calls_of("shared_request", "");
	CHECK_TEXT(values_at(calls, "calls partial found_running slowest.0.cut_by"),
		   "2 2 2 [\"switch\"]");
}

TEST_ON(x86_64, counts_remember_an_excerpt_and_have_no_calls_of_their_own)
{
	build_requests();
	record_requests("turns");
	SHELL_OK("trace2prof export --within handle --call 2 -f counts -o part.counts");
	CHECK_CONTAINS(SHELL_OK("trace2prof export part.counts -o - | gunzip | strings"),
		       "selected with --within handle --call 2.");
	CHECK_TEXT(SHELL_OK("trace2prof export part.counts -f ranges -o -"),
		   SHELL_OK("trace2prof export --within handle --call 2 -f ranges -o -"));
	const char *report = SHELL_OK("trace2prof report --json --within handle");
	CHECK_CONTAINS(rows_at(report, "functions", "name calls"), "\"handle\" 4\n");
	CHECK_LACKS(report, "nanoseconds"); /* an emulator measures none */
	CHECK_EQUAL(
		number_at(SHELL_OK("trace2prof diff --json --within handle perf.data perf.data"),
			  "total.old"),
		number_at(report, "total"));
	check_refusal("calls part.counts --function handle", 1, "only sums");
	check_refusal("export part.counts --time 1ms, -o out", 1, "only sums");
	SHELL_OK("trace2prof inject --itrace i1000i -o samples.data");
	check_refusal("calls samples.data --function handle", 1, "samples do not show");
}

TEST(wrong_options_are_refused_before_any_input_is_read)
{
	check_refusal("calls", 2, "add --function NAME");
	check_refusal("calls --function f --slowest many", 2, "--slowest takes a number");
	check_refusal("calls --function f --sort size", 2, "choose instructions");
	check_refusal("report --call 1", 2, "add --within NAME");
	check_refusal("report --within f --call 0", 2, "1 or more");
	check_refusal("export -o out --max-calls 5", 2, "add -f timeline");
	check_refusal("export -o out --within f --itrace i9i", 2, "without --itrace");
	FOR_EACH(time, split_words("1 , 1,2,3 1h, 1.2.3, -1,2 ms, 99999999999,"))
		check_refusal(text("report --time=%s", time), 2, "--time takes FROM,TO");
	check_refusal("report --time 2ms,1500us", 2, "put the earlier first");
}
