/* From a real execution to a profile, with each engine: the counts must be exact. */
#include "tests/tools/scenarios.h"

static const char *const engines[] = {"native", "reference"};

/* Exports perf.data, which must have lost nothing, and returns its folded stacks' path. */
static const char *export_with(const char *engine)
{
	SHELL_OK("trace2prof export --strict --decoder %s -f folded -o %s --stats stats.json",
		 engine, engine);
	return engine;
}

static uint64_t instructions_in(const char *folded, const char *function)
{
	return number_in(
		SHELL_OK("awk '/(^|;)%s [0-9]+$/ { n += $NF } END { printf \"%%d\", n }' %s",
			 function, folded));
}

/* Of a function that is executed from its first instruction to its last. */
static uint64_t length_of(const char *function)
{
	uint64_t bytes = number_in(
		SHELL_OK("nm -S -t d scenarios | awk '$4 == \"%s\" { print $2 }'", function));
	REQUIRE(bytes);
	return bytes / 4;
}

static void check_total(const char *flags, const char *arguments)
{
	build_scenarios(flags);
	SHELL_OK(RECORD "%s", arguments);
	uint64_t truth = number_in(SHELL_OK(SINGLE_STEP("%s") " | wc -l", arguments));
	for (size_t i = 0; i < G_N_ELEMENTS(engines); i++) {
		export_with(engines[i]);
		CHECK_EQUAL(number_in(SHELL_OK("jq .instructions stats.json")), truth);
	}
}

static void check_instructions(const char *function, uint64_t expected)
{
	for (size_t i = 0; i < G_N_ELEMENTS(engines); i++)
		CHECK_EQUAL(instructions_in(export_with(engines[i]), function), expected);
}

TEST(the_total_equals_single_stepping)
{
	check_total("-static", "calls 1000");
	check_total("-mbranch-protection=standard -march=armv8.3-a", "calls 1000");
	SHELL_OK(BUILD_LIBRARY);
	check_total("", "loads ./library.so");
}

TEST(a_long_run_is_exact_and_keeps_its_stacks)
{
	build_scenarios("");
	SHELL_OK(RECORD "calls 400000");
	check_instructions("counted", 400000 * length_of("counted"));
	check_instructions("main;calls;work;counted", 400000 * length_of("counted"));
}

TEST(timer_signals_change_no_count)
{
	build_scenarios("");
	SHELL_OK(RECORD "calls 400000");
	uint64_t undisturbed = instructions_in(export_with("reference"), "work");
	REQUIRE(undisturbed > 400000);

	uint64_t signals = number_in(SHELL_OK(RECORD "timer 400000"));
	REQUIRE(signals);
	check_instructions("work", undisturbed);
	check_instructions("counted", 400000 * length_of("counted"));
	check_instructions("on_signal", signals * length_of("on_signal"));
}

TEST(a_faulting_instruction_counts_only_if_it_is_retried)
{
	build_scenarios("");
	SHELL_OK(RECORD "faults retry");
	check_instructions("touch", length_of("touch"));

	uint64_t before_fault =
		number_in(SHELL_OK("aarch64-linux-gnu-objdump -d --disassemble=touch scenarios | "
				   "grep -P '^ +\\w+:\\t' | "
				   "awk '$3 == \"str\" && ++stores == 2 { print NR - 1 }'"));
	REQUIRE(before_fault);
	SHELL_OK(RECORD "faults abandon");
	check_instructions("touch", before_fault);
	CHECK_EQUAL(shell("ulimit -c 0; " RECORD "faults die").status, 128 + SIGSEGV);
	check_instructions("touch", before_fault);
}

TEST(code_that_replaces_other_code_is_told_apart)
{
	build_scenarios("");
	SHELL_OK("echo '.type f, @function; f: nop; ret; .size f, 8' > a.s; echo '.type g, "
		 "@function; g: nop; nop; nop; nop; ret; .size g, 20' > b.s; "
		 "for name in a b; do aarch64-linux-gnu-gcc -nostdlib -shared "
		 "-Wl,--section-start=.text=0x10000 -o $name $name.s; done");
	SHELL_OK(RECORD "remaps aba");
	check_instructions("f", (1 + 3) * 2);
	check_instructions("g", 2 * 5);
}
