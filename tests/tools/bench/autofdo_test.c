#include "tests/support/outputs.h"

static const char *bench(const char *compiler)
{
	return SHELL_OK("RUNS=1 VARIANTS='lines bolt' TRACE2PROF=$(command -v trace2prof) '%s' "
			"builds '' %s '%s' library.o 2>&1",
			source_path("tools/bench/autofdo"), compiler,
			source_path("tests/programs/shop.c"));
}

TEST(it_measures_each_build_and_repeats_none)
{
	SHELL_OK("gcc -DLIBRARY -c -o library.o '%s'", source_path("tests/programs/shop.c"));
	const char *first = bench("gcc");
	CHECK_CONTAINS(first, "Building lines");
	CHECK_TEXT(captures(first, "^\\| (\\w+) +\\| +\\d{5,} \\|"), "plain\npgo\nlines\nbolt\n");
	CHECK_LACKS(bench("gcc"), "Building");
	CHECK_CONTAINS(bench("gcc -fno-inline"), "Building plain");
}
