/* The call stacks of a real execution, through all that departs from plain calls and returns. */
#include "tests/tools/scenarios.h"

static void build_hazards(void)
{
	SHELL_OK("%s-linux-gnu-g++ -O2 -fno-reorder-blocks-and-partition -Wl,-z,lazy -o hazards "
		 "'%s'",
		 machine->name, source_path("tests/decoder/stacks/hazards.cpp"));
}

/* Leaves the stacks, without their counts, in the file `name`. */
static void record_stacks(const char *name, const char *arguments)
{
	SHELL_OK(CLEAN_ENVIRONMENT
		 "trace2prof record --emulate %s && trace2prof export --strict -f "
		 "folded -o - | sed -E 's/ [0-9]+$//' > %s",
		 arguments, name);
}

TEST_ON_BOTH(each_hazard_leaves_the_true_stack)
{
	build_hazards();
	record_stacks("stacks", "./hazards");
	CHECK_TEXT(
		SHELL_OK("grep ';mark$' stacks | sed -E 's/.*;main;//; s/;[_a-zA-Z]*kill;/;kill;/' "
			 "| LC_ALL=C sort"),
		"exceptions;guarded;mark\n"
		"exceptions;mark\n"
		"leaves_handler;mark\n"
		"long_jumps;mark\n"
		"mark\n"
		"recursion;descend;descend;mark\n"
		"recursion;mark\n"
		"signals;kill;handler;mark\n"
		"signals;mark\n"
		"stubs;mark\n"
		"system_calls;mark\n"
		"tail_calls;mark\n"
		"tail_calls;tail_callee;mark\n");
	const char *stacks = read_file("stacks");
	CHECK_LACKS(stacks, "[gap]");
	CHECK_CONTAINS(stacks, ";main;stubs;getppid@plt\n");
	CHECK_LACKS(stacks, "@plt;");
}

TEST_ON_BOTH(short_windows_get_true_callers_and_no_others)
{
	build_hazards();
	record_stacks("whole", "./hazards 40");
	record_stacks("strobed", "--strobe 300/1009 ./hazards 40");
	/* What follows the gap must be the end of a stack that occurred. */
	CHECK_TEXT(
		SHELL_OK(
			"export LC_ALL=C; awk '{ do print; while (sub(/^[^;]*;/, \"\")) }' whole | "
			"sort -u > ends; sed -n 's/^\\[gap];//p' strobed | sort -u | comm -23 - "
			"ends"),
		"");
	/* A window is far shorter than a round, so it takes main from a return or not at all. */
	CHECK_CONTAINS(read_file("strobed"), "[gap];main;long_jumps;mark\n");
}
