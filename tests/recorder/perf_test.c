/* perf must read from our recordings what QEMU's own log says was executed. */
#include "tests/programs/scenarios.h"
#include "tests/support/outputs.h"

#define PERF "HOME=$PWD perf "

static void append_jump(GString *jumps, uint64_t from, uint64_t to)
{
	/* 0 is the kernel. In QEMU's log, a short hop looks like a long instruction. */
	if (from && to && to - from > machine->longest_instruction)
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

static void check_no_trace_errors(void)
{
	struct result result = shell(PERF "script --itrace=e");
	CHECK_EQUAL(result.status, 0);
	CHECK_TEXT(result.out, "");
	CHECK_LACKS(result.err, "error");
}

static const char *jumps_by_perf(void)
{
	check_no_trace_errors();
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

TEST_ON_BOTH(a_dynamic_program_has_every_branch)
{
	build_scenarios("");
	build_library();
	SHELL_OK("%s", at_fixed_addresses(RECORD "loads ./library.so"));
	const char *truth = jumps_between(
		SHELL_OK("%s", at_fixed_addresses(single_step("loads ./library.so"))));
	REQUIRE(strlen(truth) > 100000);
	const char *page = "\\w+(?=\\w{3})";
	CHECK_TEXT(replaced(jumps_by_perf(), page, ""), replaced(truth, page, ""));

	CHECK_TEXT(SHELL_OK(PERF
			    "script --itrace=b -F comm --show-task-events --show-mmap-events | "
			    "grep -o 'PERF_RECORD.*' | sed -E 's,MMAP2.*/,,; s/[:(].*//'"),
		   text("PERF_RECORD_COMM exec\nPERF_RECORD_scenarios\n"
			"PERF_RECORD_%s\nPERF_RECORD_libc.so.6\n"
			"PERF_RECORD_library.so\nPERF_RECORD_EXIT\n",
			machine->loader));
	CHECK_CONTAINS(SHELL_OK(PERF "buildid-list"),
		       SHELL_OK("echo $(readelf -n library.so | sed -n 's/.*Build ID: //p') "
				"$PWD/library.so"));
}

TEST_ON_BOTH(a_mapping_holds_only_the_code_and_the_event_has_its_name)
{
	build_scenarios("-fuse-ld=bfd -Wl,-z,separate-code");
	SHELL_OK(RECORD "calls 10");
	CHECK_TEXT(SHELL_OK(PERF "script --itrace=e --show-mmap-events | grep -oP '@ "
				 "\\K\\w+(?=.*scenarios$)'"),
		   SHELL_OK("printf '%%#x\\n' $(readelf -lW scenarios | awk '/LOAD.* R E/ {print "
			    "$2}')"));
	CHECK_CONTAINS(SHELL_OK("trace2prof report"), text("%s//u\n", machine->pmu));
}

TEST_ON_BOTH(a_static_program_has_every_branch_across_fragments)
{
	build_scenarios("-static");
	SHELL_OK(RECORD "calls 125000");
	CU_ASSERT(number_in(SHELL_OK(PERF "report --stats | sed -n 's/^ *AUX events://p'")) > 1);
	CHECK_TEXT(jumps_by_perf(), jumps_between(SHELL_OK("%s", single_step("calls 125000"))));
}

TEST_ON(aarch64, system_calls_and_syncs_look_as_on_hardware)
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

TEST_ON(x86_64, odd_code_has_every_instruction)
{
	build_x86_oddities();
	SHELL_OK(RECORD);
	CHECK_TEXT(SHELL_OK(PERF "script --itrace=i1ie -F ip | tr -d ' '"),
		   SHELL_OK("%s | sed 's/^0*//'", single_step("")));
}

static uint64_t packets_like(const char *pattern)
{
	return number_in(SHELL_OK("grep -cP '%s' packets", pattern));
}

TEST_ON(x86_64, packets_look_as_on_hardware)
{
	build_scenarios("-static");
	SHELL_OK(RECORD "calls 10000 && " PERF "report -D > packets");
	CU_ASSERT(packets_like(" PSB$") > 3);
	CHECK_EQUAL(packets_like(" FUP "), packets_like(" PSB$") - 1);
	CHECK_EQUAL(packets_like(" TIP.PGD no ip"),
		    number_in(SHELL_OK("qemu-x86_64 -strace scenarios calls 1 2>&1 | wc -l")));
	/* Half the calls are indirect, and near. The returns need no address. */
	CU_ASSERT(packets_like(":  2d .* TIP ") > 4000);
	CU_ASSERT(packets_like(" TIP ") < 8000);
}

TEST_ON(x86_64, timer_signals_are_asynchronous_events)
{
	build_scenarios("-no-pie");
	uint64_t signals = number_in(SHELL_OK(RECORD "timer 50000"));
	REQUIRE(signals);
	check_no_trace_errors();
	CHECK_EQUAL(branches_to("on_signal", "tr strt"), signals);
	CHECK_EQUAL(branches_to("counted", "call"), 50000);
}

static void check_scenario(const char *arguments, int status, uint64_t calls)
{
	struct result result = shell("ulimit -c 0; rm -f perf.data; " RECORD "%s", arguments);
	CHECK_EQUAL(result.status, status);
	CHECK_EQUAL(branches_to("counted", "call"), calls);
	check_no_trace_errors();
	CHECK_LACKS(result.err, "trace2prof");
}

TEST_ON_BOTH(threads_and_forks_are_recorded_and_a_failed_exec_changes_nothing)
{
	build_scenarios("-no-pie");
	check_scenario("threads 3000", 0, 8000);
	check_scenario("forks 3000", 0, 8000);
	check_scenario("execs ./absent", 0, 110);
}

TEST_ON_BOTH(a_rough_program_loses_nothing)
{
	build_scenarios("-no-pie");
	check_scenario("closes_descriptors 100", 0, 100);
	check_scenario("dies 9", 128 + SIGKILL, 100);
	check_scenario("dies 6", 128 + SIGABRT, 100);
	check_scenario("faults retry", 0, 100);
	check_scenario("faults abandon", 0, 100);
}

TEST_ON_BOTH(a_handler_that_is_called_is_not_taken_for_a_signal)
{
	build_scenarios("-no-pie");
	SHELL_OK("%s", with_variable("HOME=$PWD", RECORD "calls_handler 50")); /* for QEMU's vDSO */
	CHECK_EQUAL(branches_to("on_signal", "call"), 50);
	CHECK_EQUAL(branches_to("on_signal", "tr strt"), 50);
	/* As on hardware, each signal ends in a return to a stub, and its system call. */
	CHECK_TEXT(SHELL_OK(PERF "script --itrace=b -F flags,ip,addr,sym | grep -A1 'return.* "
				 "on_signal =>' | grep -c 'tr end'"),
		   "50\n");
}
