/* The emulator's clock orders threads and processes, and leaves counts as they would be without. */
#include "tests/recorder/relay.h"

static uint64_t address_of(const char *function)
{
	return g_ascii_strtoull(SHELL_OK("nm relay | grep ' %s$'", function), NULL, 16);
}

/* An "i" for each call of ping and an "o" for each of pong, in the order of `branches`. */
static const char *turns_taken(void)
{
	const char *ping = text("/0x%" G_GINT64_MODIFIER "x/", address_of("ping"));
	const char *pong = text("/0x%" G_GINT64_MODIFIER "x/", address_of("pong"));
	g_auto(GStrv) lines = g_strsplit(
		SHELL_OK("trace2prof branches --itrace b | grep -F -e %s -e %s", ping, pong), "\n",
		0);
	GString *turns = g_string_new(NULL);
	for (char **line = lines; **line; line++)
		g_string_append_c(turns, strstr(*line, ping) ? 'i' : 'o');
	return until_test_ends(g_string_free(turns, false));
}

static void check_turns(const char *scenario, size_t rounds)
{
	SHELL_OK("ulimit -c 0; " RECORD_RELAY("") "%s", scenario);
	g_autoptr(GString) expected = g_string_new(NULL);
	while (rounds--)
		g_string_append(expected, "io");
	CHECK_TEXT(turns_taken(), expected->str);
}

TEST_ON_BOTH(what_a_thread_did_before_it_woke_another_comes_first)
{
	build_relay();
	check_turns("pipe", 20);
	check_turns("futex", 20);
	check_turns("wait", 5);
}

TEST_ON(x86_64, perf_sees_that_order_too)
{
	build_relay();
	SHELL_OK(RECORD_RELAY("") "pipe");
	CHECK_TEXT(SHELL_OK("HOME=$PWD perf script --itrace=c -F ip,addr,sym | "
			    "grep -o ' p[io]ng$' | uniq | wc -l"),
		   "40\n");
}

static uint64_t time_of_exit(const char *count)
{
	SHELL_OK("%s alone %s", at_fixed_addresses(RECORD_RELAY("")), count);
	return number_in(SHELL_OK("HOME=$PWD perf report -D | grep 'PERF_RECORD_EXIT('"));
}

static uint64_t instructions(void)
{
	return number_in(
		SHELL_OK("trace2prof export -f counts -o counts --stats - | jq .instructions"));
}

TEST_ON_BOTH(an_instruction_takes_a_nanosecond_and_the_recording_says_so)
{
	build_relay();
	uint64_t short_time = time_of_exit("10000"), short_count = instructions();
	uint64_t long_time = time_of_exit("90000"), long_count = instructions();
	REQUIRE(long_count > short_count);
	CHECK_EQUAL(long_time - short_time, long_count - short_count);
	CHECK_CONTAINS(SHELL_OK("trace2prof report"), "timestamps, emulated clock");
	CHECK_CONTAINS(SHELL_OK("HOME=$PWD perf report --header-only"),
		       "cpudesc : trace2prof's emulator");
}

TEST_ON_BOTH(processes_that_race_give_the_same_ranges_every_time)
{
	build_relay();
	const char *ranges[2];
	for (size_t i = 0; i < G_N_ELEMENTS(ranges); i++) {
		SHELL_OK("%s", at_fixed_addresses(RECORD_RELAY("") "side_by_side 500000"));
		ranges[i] = SHELL_OK("trace2prof export --strict -f ranges -o -");
	}
	CHECK_TEXT(ranges[0], ranges[1]);
	CHECK_CONTAINS(ranges[0], ":750000\n");
}
