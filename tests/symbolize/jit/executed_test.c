/* A program that makes code, against its plain form and against `perf inject --jit`. */
#include "tests/programs/scenarios.h"
#include "tests/support/outputs.h"

static void build(void)
{
	SHELL_OK("%s-linux-gnu-gcc -O1 -static -fno-stack-protector -o compiler '%s'",
		 machine->name, source_path("tests/symbolize/jit/programs/compiler.c"));
}

static const char *own_stacks(const char *options)
{
	const char *folded = SHELL_OK("trace2prof export -f folded -o - %s", options);
	return sorted_lines(lines_with(folded, "summing|halving"));
}

TEST_ON_BOTH(a_trace_goes_through_code_whose_address_is_reused)
{
	build();
	SHELL_OK("trace2prof record --emulate -o plain.data -- ./compiler plain 100");
	const char *expected = replaced(own_stacks("plain.data"), ";(?=summing|halving)", ";jit_");
	CHECK_EQUAL(count_matches(expected, "main;jit_"), 2);
	SHELL_OK("trace2prof record --emulate -- ./compiler jit 100");
	CHECK_TEXT(own_stacks("--strict --decoder native"), expected);
	CHECK_TEXT(own_stacks("--strict --decoder reference"), expected);
	SHELL_OK("perf script -i perf.data --itrace=e --show-mmap-events | grep -c 'jit-.*dump'");

	SHELL_OK("trace2prof export -f counts -o counts && rm jit-*.dump");
	CHECK_TEXT(bare_stacks(own_totals(own_stacks("counts"))), "jit_halving\njit_summing\n");
	CHECK_CONTAINS(shell("trace2prof export -f folded -o out").err, "JIT code stays unknown");
}

TEST_ON(x86_64, counts_without_a_recording_have_the_code_of_a_short_run)
{
	build();
	SHELL_OK("trace2prof record --emulate -f counts -o counts -- ./compiler jit 100");
	CHECK_EQUAL(count_matches(own_stacks("counts"), "main;jit_"), 2);
}

TEST(samples_have_the_functions_that_perf_inject_gives_them)
{
	const char *record =
		"perf record -q -N --no-bpf-event -o perf.data -k mono -e cpu-clock:u -c 250000";
	machine = shell("uname -m | grep x86_64").status ? &aarch64 : &x86_64;
	if (shell("%s -B true", record).status)
		skip_suite("perf cannot record here");
	build();
	SHELL_OK(
		"%s ./compiler jit 5000000 && HOME=$PWD perf inject --jit -i perf.data -o injected",
		record);
	const char *named = SHELL_OK("HOME=$PWD perf script -i injected -F ip,sym");
	const char *theirs = sums_by_key(replaced(captures(named, "jit_\\w+"), "(?<=.)$", " 1"));
	const char *ours = own_totals(own_stacks(""));
	CHECK_EQUAL(count_matches(ours, "^jit_"), 2);
	CHECK_TEXT(ours, theirs);
	CHECK_TEXT(own_totals(replaced(own_stacks("injected"), " \\(jitted-.*?\\)", "")), theirs);
}
