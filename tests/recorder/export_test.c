/* From a real execution to a profile, with each engine: the counts must be exact. */
#include "tests/programs/scenarios.h"

static const char *const engines[] = {"native", "reference"};

/* Exports perf.data, which must have lost nothing, to folded stacks named after each engine. */
static void export_with_each_engine(void)
{
	for (size_t i = 0; i < G_N_ELEMENTS(engines); i++)
		SHELL_OK("e=%s; trace2prof export --strict --decoder $e -f folded -o $e --stats "
			 "$e.json",
			 engines[i]);
}

/* Returns what the program printed. */
static const char *record_and_export(const char *arguments)
{
	const char *out = SHELL_OK(RECORD "%s", arguments);
	export_with_each_engine();
	return out;
}

static uint64_t instructions_in(const char *folded, const char *function)
{
	return number_in(
		SHELL_OK("awk '/(^|;)%s [0-9]+$/ { n += $NF } END { printf \"%%d\", n }' %s",
			 function, folded));
}

/* A command that lists a function's instructions, one per line. */
static const char *listing_of(const char *function)
{
	return text("%s-linux-gnu-objdump -d --no-show-raw-insn --disassemble=%s "
		    "scenarios $(find -name '*.so') | "
		    "grep -P '^ +\\w+:\\t'",
		    machine->name, function);
}

/* Of a function that is executed from its first instruction to its last. */
static uint64_t length_of(const char *function)
{
	return number_in(SHELL_OK("%s | wc -l", listing_of(function)));
}

static void check_total(const char *arguments)
{
	SHELL_OK("%s %s", at_fixed_addresses(RECORD), arguments);
	export_with_each_engine();
	uint64_t truth =
		number_in(SHELL_OK("%s | wc -l", at_fixed_addresses(single_step(arguments))));
	for (size_t i = 0; i < G_N_ELEMENTS(engines); i++)
		CHECK_EQUAL(number_in(SHELL_OK("jq .instructions %s.json", engines[i])), truth);
}

static void check_instructions(const char *function, uint64_t expected)
{
	for (size_t i = 0; i < G_N_ELEMENTS(engines); i++)
		CHECK_EQUAL(instructions_in(engines[i], function), expected);
}

TEST_ON_BOTH(the_total_equals_single_stepping)
{
	build_scenarios(text("-static %s", machine->hardening));
	check_total("calls 1000");
	build_scenarios("");
	build_library();
	check_total("loads ./library.so");
	check_instructions("counted_in_library", 100 * length_of("counted_in_library"));
}

TEST_ON_BOTH(the_total_takes_in_the_return_from_a_signal)
{
	build_scenarios("-static");
	check_total("calls_handler 5");
}

TEST_ON_BOTH(strobing_keeps_its_share_of_each_function)
{
	build_scenarios("-static");
	SHELL_OK("trace2prof record --emulate --strobe 500/10000 ./scenarios calls 200000");
	export_with_each_engine();
	CHECK_TEXT(read_file("native"), read_file("reference"));
	uint64_t calls = instructions_in("native", "counted") / length_of("counted");
	CU_ASSERT(calls > 9000 && calls < 11000);
	CU_ASSERT(number_in(SHELL_OK("jq .gaps native.json")) > 100);
	CHECK_TEXT(SHELL_OK("HOME=$PWD perf script --itrace=e"), "");
}

/* A window ends before a block that faults, and so claims no instruction after the fault. */
TEST_ON_BOTH(strobing_claims_nothing_that_a_fault_prevented)
{
	build_scenarios("-static");
	record_and_export("faults abandon");
	uint64_t completed = instructions_in("native", "touch");
	REQUIRE(completed);
	SHELL_OK("trace2prof record --emulate --strobe 100000000/100000001 ./scenarios faults "
		 "abandon");
	export_with_each_engine();
	CU_ASSERT(instructions_in("native", "touch") <= completed);
	check_instructions("counted", 100 * length_of("counted"));
}

TEST_ON(x86_64, odd_code_is_exact)
{
	build_x86_oddities();
	check_total("");
}

TEST_ON_BOTH(a_long_run_is_exact_and_keeps_its_stacks)
{
	build_scenarios("");
	record_and_export("calls 400000");
	check_instructions("counted", 400000 * length_of("counted"));
	check_instructions("main;calls;work;counted", 400000 * length_of("counted"));
}

TEST_ON_BOTH(timer_signals_change_no_count)
{
	build_scenarios("");
	record_and_export("calls 150000");
	uint64_t undisturbed = instructions_in("reference", "work");
	REQUIRE(undisturbed > 150000);

	uint64_t signals = number_in(record_and_export("timer 150000"));
	REQUIRE(signals);
	check_instructions("work", undisturbed);
	check_instructions("counted", 150000 * length_of("counted"));
	check_instructions("on_signal", signals * length_of("on_signal"));
}

TEST_ON_BOTH(a_faulting_instruction_counts_only_if_it_is_retried)
{
	build_scenarios("");
	record_and_export("faults retry");
	check_instructions("touch", length_of("touch"));

	uint64_t before_fault =
		number_in(SHELL_OK("%s | awk '/%s/ && ++stores == 2 { print NR - 1 }'",
				   listing_of("touch"), machine->store));
	REQUIRE(before_fault);
	record_and_export("faults abandon");
	check_instructions("touch", before_fault);
	CHECK_EQUAL(shell("ulimit -c 0; " RECORD "faults die").status, 128 + SIGSEGV);
	export_with_each_engine();
	check_instructions("touch", before_fault);
}

TEST_ON_BOTH(code_that_replaces_other_code_is_told_apart)
{
	build_scenarios("");
	SHELL_OK("echo '.type f, @function; f: nop; ret; .size f, .-f' > a.s; echo '.type g, "
		 "@function; g: nop; nop; nop; nop; ret; .size g, .-g' > b.s; "
		 "for name in a b; do %s-linux-gnu-gcc -nostdlib -shared "
		 "-Wl,-z,max-page-size=0x10000,--section-start=.text=0x10000 "
		 "-o $name $name.s; done",
		 machine->name);
	record_and_export("remaps aba");
	check_instructions("f", (1 + 3) * 2);
	check_instructions("g", 2 * 5);
}
