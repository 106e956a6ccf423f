/* Emulated programs with threads, children and libraries must give their known call counts. */
#include "tests/programs/scenarios.h"

#define RECORD_FAMILY "timeout 100 trace2prof record --emulate -- ./family "
#define PERF "HOME=$PWD perf "

static void build_family(void)
{
	SHELL_OK("%s-linux-gnu-gcc -O1 -o family '%s'", machine->name,
		 source_path("tests/recorder/programs/family.c"));
}

/* Both ask for the same address, which QEMU would not use twice by itself. */
static void build_libraries(void)
{
	SHELL_OK("build='%s-linux-gnu-gcc -shared -Wl,-Ttext-segment=0x20000000 -xc -' && "
		 "echo 'void in_first(void) {}' | $build -o first.so && "
		 "echo 'void in_second(void) { volatile int i = 1; }' | $build -o second.so",
		 machine->name);
}

/* Both engines must give the same ranges, and lose nothing. */
static struct result record_and_export(const char *scenario)
{
	struct result result = shell(RECORD_FAMILY "%s", scenario);
	CHECK_EQUAL(result.status, 0);
	SHELL_OK("trace2prof export --strict --decoder native -f ranges -o ranges && "
		 "trace2prof export --strict --decoder reference -f ranges -o - | cmp - ranges");
	return result;
}

/* Only a call leads to a function's start, whose offset is its address's last four digits. */
static void check_calls(const char *binary, const char *function, uint64_t expected)
{
	const char *address = SHELL_OK("nm %s | grep ' %s$'", binary, function);
	uint64_t start = g_ascii_strtoull(address, NULL, 16) & 0xffff;
	CHECK_EQUAL(number_in(SHELL_OK("awk -F: '/^%" G_GINT64_MODIFIER "x-[^>]/ { n += $2 } "
				       "/\\/%s$/ { print n } /^$/ { n = 0 }' ranges",
				       start, binary)),
		    expected);
}

static void check_perf_finds_no_errors(void)
{
	struct result result = shell(PERF "script --itrace=e");
	CHECK_EQUAL(result.status, 0);
	CHECK_TEXT(result.out, "");
	CHECK_LACKS(result.err, "error");
}

TEST_ON_BOTH(a_threaded_program_that_forks_and_loads_libraries_is_exact)
{
	build_family();
	build_libraries();
	CHECK_TEXT(record_and_export("everything").err, "");
	check_calls("family", "in_main", 1000);
	check_calls("family", "in_thread", 30000);
	check_calls("family", "in_child", 7000);
	check_calls("family", "in_grandchild", 500);
	check_calls("family", "in_handler", 4);
	check_calls("first.so", "in_first", 100);
	check_calls("second.so", "in_second", 40);
	CHECK_TEXT(SHELL_OK("trace2prof export -o out && go tool pprof -top -nodefraction 0 "
			    "-sample_index calls out | awk '/ in_[a-z]*$/ { print $1, $NF }'"),
		   "30000 in_thread\n7000 in_child\n1000 in_main\n500 in_grandchild\n"
		   "100 in_first\n40 in_second\n4 in_handler\n");

	check_perf_finds_no_errors();
	CHECK_TEXT(SHELL_OK(PERF "script --itrace=b -F comm,tid,ip,addr,sym | "
				 "awk '/ repeat .* in_/ { n[$1 \" \" $NF \" \" $2]++ } "
				 "END { for (k in n) print n[k], k }' | cut -d' ' -f1-3 | sort -n"),
		   "40 family in_second\n100 family in_first\n500 family in_grandchild\n"
		   "1000 family in_main\n7000 family in_child\n10000 worker in_thread\n"
		   "10000 worker in_thread\n10000 worker in_thread\n");
}

TEST_ON_BOTH(a_library_that_takes_the_place_of_another_is_told_apart_in_every_thread)
{
	build_family();
	build_libraries();
	record_and_export("reloads");
	check_calls("first.so", "in_first", 2000 + 1 + 3);
	check_calls("second.so", "in_second", 2000 + 2 + 4);
}

TEST_ON_BOTH(timer_signals_to_any_thread_change_no_count)
{
	build_family();
	uint64_t signals = number_in(record_and_export("timer").out);
	REQUIRE(signals);
	check_calls("family", "in_handler", signals);
	check_perf_finds_no_errors();
	CHECK_TEXT(SHELL_OK("trace2prof export -f folded -o - | "
			    "awk '/;in_thread [0-9]+$/ { n += $NF } END { print n %% 200000, (n > "
			    "0) }'"),
		   "0 1\n");
}

TEST_ON(aarch64, a_handler_may_wait_for_a_thread_and_a_child)
{
	build_family();
	record_and_export("handler_waits");
	check_calls("family", "in_thread", 150000);
	check_calls("family", "in_child", 150000);
}

TEST_ON(x86_64, many_threads_may_outlive_the_first)
{
	build_family();
	CHECK_TEXT(record_and_export("crowd").err, "");
	check_calls("family", "in_thread", 1000);
	check_perf_finds_no_errors();
}

TEST_ON(aarch64, a_child_that_is_killed_or_has_threads_loses_nothing)
{
	build_family();
	CHECK_TEXT(record_and_export("killed_child").err, "");
	check_calls("family", "in_child", 70);
	CHECK_TEXT(record_and_export("child_starts_thread").err, "");
	check_calls("family", "in_thread", 10);
}

TEST_ON(aarch64, a_child_that_outlives_the_program_is_reported_and_goes_on)
{
	build_family();
	struct result result = shell("mkfifo in; { exec 3<> in; " RECORD_FAMILY
				     "leaves_child < in 3>&-; } | timeout 100 cat");
	CHECK_EQUAL(result.status, 0);
	CHECK_TEXT(result.out, "done\n");
	CHECK_CONTAINS(result.err, "outlived the program");
	CHECK_CONTAINS(SHELL_OK("trace2prof report"), "Losses: unrecorded threads 1\n");
}

TEST_ON(aarch64, strobing_gives_short_threads_no_more_than_their_share)
{
	build_family();
	SHELL_OK("trace2prof record --emulate --strobe 2000/10000 ./family crowd");
	uint64_t threads = number_in(SHELL_OK(
		PERF "report -D | grep -oP 'RECORD_AUXTRACE .* \\Ktid: \\d+' | sort -u | wc -l"));
	CU_ASSERT(threads > 10 && threads < 60);
}

TEST_ON(x86_64, the_fork_that_qemu_cannot_survive_is_explained)
{
	build_family();
	struct result result = shell("ulimit -c 0; " RECORD_FAMILY "threaded_child_starts_thread");
	CHECK_EQUAL(result.status, 128 + SIGABRT);
	CHECK_CONTAINS(result.err, "fork before starting any");
}
