/* Branch stacks that perf cuts from a trace, against llvm-profgen on the same samples. */
#include "tests/support/outputs.h"

static void check_similarity(const char *compiler)
{
	SHELL_OK("%s -O2 -g -o words '%s' && trace2prof record --emulate -- ./words", compiler,
		 source_path("tests/programs/callers.c"));
	const char *table = SHELL_OK(
		"ITRACE=i101il RUNS=1 TRACE2PROF=$(command -v trace2prof) '%s' perf.data / words",
		source_path("tools/bench/samples"));
	CU_ASSERT(decimal(capture(table, "similarity: (.*)")) >= 99);
}

TEST(coresight_gives_llvm_profgens_profile)
{
	check_similarity("aarch64-linux-gnu-gcc -static");
}

TEST(intel_pt_gives_llvm_profgens_profile)
{
	check_similarity("gcc -static -Wl,-z,noseparate-code");
}
