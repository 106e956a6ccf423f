/* perf must read from our recordings what QEMU's own log says was executed. */
#include "tests/tools/scenarios.h"

#define PERF "HOME=$PWD perf "

static void append_jump(GString *jumps, uint64_t from, uint64_t to)
{
	/* 0 is the kernel. A branch to the next instruction does not show in QEMU's log. */
	if (from && to && to != from + 4)
		g_string_append_printf(jumps, "%" G_GINT64_MODIFIER "x %" G_GINT64_MODIFIER "x\n",
				       from, to);
}

static const char *jumps_between(const char *addresses)
{
	GString *jumps = g_string_new(NULL);
	uint64_t from = 0;
	for (char *at = (char *)addresses; *at; at++) {
		uint64_t to = g_ascii_strtoull(at, &at, 16);
		REQUIRE(*at == '\n');
		append_jump(jumps, from, to);
		from = to;
	}
	return until_test_ends(g_string_free(jumps, false));
}

static const char *jumps_by_perf(void)
{
	GString *jumps = g_string_new(NULL);
	for (char *at = (char *)SHELL_OK(PERF "script --itrace=b -F ip,addr | tr -d '=>'"); *at;
	     at++) {
		uint64_t from = g_ascii_strtoull(at, &at, 16);
		append_jump(jumps, from, g_ascii_strtoull(at, &at, 16));
		REQUIRE(*at == '\n');
	}
	return until_test_ends(g_string_free(jumps, false));
}

/* Counts the branches whose flags match. The program must not be position-independent. */
static uint64_t branches_to(const char *function, const char *flags)
{
	return number_in(SHELL_OK(
		PERF "script --itrace=b -F flags,ip,addr | "
		     "grep -c \"%s.* $(nm scenarios | sed -n 's/^0*\\(.*\\) t %s$/\\1/p')$\"",
		flags, function));
}

TEST(a_dynamic_program_has_every_branch)
{
	build_scenarios("");
	SHELL_OK(BUILD_LIBRARY);
	SHELL_OK(RECORD "loads ./library.so");
	const char *truth = jumps_between(SHELL_OK(SINGLE_STEP("loads ./library.so")));
	REQUIRE(strlen(truth) > 100000);
	CHECK_TEXT(jumps_by_perf(), truth);

	CHECK_TEXT(SHELL_OK(PERF
			    "script --itrace=b -F comm --show-task-events --show-mmap-events | "
			    "grep -o 'PERF_RECORD.*' | sed -E 's,MMAP2.*/,,; s/[:(].*//'"),
		   "PERF_RECORD_COMM exec\nPERF_RECORD_scenarios\n"
		   "PERF_RECORD_ld-linux-aarch64.so.1\nPERF_RECORD_libc.so.6\n"
		   "PERF_RECORD_library.so\nPERF_RECORD_EXIT\n");
	CHECK_CONTAINS(SHELL_OK(PERF "buildid-list"),
		       SHELL_OK("echo $(readelf -n library.so | sed -n 's/.*Build ID: //p') "
				"$PWD/library.so"));
}

TEST(a_static_program_has_every_branch_across_fragments)
{
	build_scenarios("-static");
	SHELL_OK(RECORD "calls 100000");
	CU_ASSERT(number_in(SHELL_OK(PERF "report --stats | sed -n 's/^ *AUX events://p'")) > 1);
	CHECK_TEXT(jumps_by_perf(), jumps_between(SHELL_OK(SINGLE_STEP("calls 100000"))));
}

TEST(system_calls_and_syncs_look_as_on_hardware)
{
	build_scenarios("-static");
	SHELL_OK(RECORD "calls 10000");
	const char *packets = SHELL_OK(PERF "report -D | grep -oP '\\tI_\\w+' | xargs");
	CHECK_CONTAINS(packets, "I_ASYNC I_TRACE_INFO I_TRACE_ON I_ADDR_CTXT_L_64IS0");
	CHECK_CONTAINS(packets, "I_ASYNC I_TRACE_INFO I_ADDR_CTXT_L_64IS0");
	CHECK_LACKS(packets, "I_BAD");
	CHECK_LACKS(packets, "I_RESERVED");
	CHECK_TEXT(SHELL_OK(PERF "report -D | grep -c 'I_EXCEPT.* Call;'"),
		   SHELL_OK("qemu-aarch64 -strace scenarios calls 1 2>&1 | wc -l"));
}

static void check_scenario(const char *arguments, int status, uint64_t calls, const char *warning)
{
	struct result result = shell("ulimit -c 0; rm -f perf.data; " RECORD "%s", arguments);
	CHECK_EQUAL(result.status, status);
	CHECK_EQUAL(branches_to("counted", "call"), calls);
	if (warning)
		CHECK_CONTAINS(result.err, warning);
	else
		CHECK_LACKS(result.err, "trace2prof");
}

TEST(only_the_first_thread_is_recorded_and_the_rest_is_reported)
{
	build_scenarios("-no-pie");
	check_scenario("threads 3000", 0, 3000, "only the first thread was recorded, not the 1");
	check_scenario("forks 3000", 0, 3000, "1 child process was not recorded");
	check_scenario("execs /bin/false", 1, 100, "ends where the program called exec");
	check_scenario("execs ./absent", 0, 110, NULL);
}

TEST(a_rough_program_loses_nothing)
{
	build_scenarios("-no-pie");
	check_scenario("closes_descriptors 100", 0, 100, NULL);
	check_scenario("dies 9", 128 + SIGKILL, 100, NULL);
	check_scenario("dies 6", 128 + SIGABRT, 100, NULL);
	check_scenario("faults retry", 0, 100, NULL);
	check_scenario("faults abandon", 0, 100, NULL);
}

TEST(a_handler_that_is_called_is_not_taken_for_a_signal)
{
	build_scenarios("-no-pie");
	SHELL_OK(RECORD "calls_handler 50");
	CHECK_EQUAL(branches_to("on_signal", "call"), 50);
	CHECK_EQUAL(branches_to("on_signal", "tr strt"), 50);
}
