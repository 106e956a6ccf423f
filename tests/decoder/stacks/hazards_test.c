/* The call stacks of a real execution, through all that departs from plain calls and returns. */
#include "tests/programs/scenarios.h"
#include "tests/support/outputs.h"

static void build_hazards(void)
{
	SHELL_OK("%s-linux-gnu-g++ -O2 -fno-reorder-blocks-and-partition -Wl,-z,lazy -o hazards "
		 "'%s'",
		 machine->name, source_path("tests/decoder/stacks/programs/hazards.cpp"));
}

/* Returns the stacks without their counts. */
static const char *record_stacks(const char *arguments)
{
	SHELL_OK(CLEAN_ENVIRONMENT "trace2prof record --emulate %s", arguments);
	return bare_stacks(SHELL_OK("trace2prof export --strict -f folded -o -"));
}

TEST_ON_BOTH(each_hazard_leaves_the_true_stack)
{
	build_hazards();
	const char *stacks = record_stacks("./hazards");
	const char *marks = replaced(lines_with(stacks, ";mark$"), "^.*;main;", "");
	marks = replaced(marks, ";[_a-zA-Z]*kill;", ";kill;");
	marks = replaced(marks, "^[^;\n]+;[^;\n]+;in_thread", "in_thread");
	/* On AArch64, a newer glibc calls a context's function, where it used to jump there. */
	marks = replaced(marks, "^libc[^;\n]+;", "");
	CHECK_TEXT(sorted_lines(marks), "exceptions;guarded;mark\n"
					"exceptions;mark\n"
					"fibers;mark\n"
					"in_thread;mark\n"
					"leaves_handler;mark\n"
					"level;mark\n"
					"long_jumps;mark\n"
					"mark\n"
					"ping;mark\n"
					"pong;mark\n"
					"recursion;descend;descend;mark\n"
					"recursion;mark\n"
					"signals;kill;handler;mark\n"
					"signals;mark\n"
					"stubs;mark\n"
					"system_calls;mark\n"
					"tail_calls;mark\n"
					"tail_calls;tail_callee;mark\n");
	CHECK_LACKS(stacks, "[gap]");
	CHECK_CONTAINS(stacks, ";main;stubs;getppid@plt\n");
	CHECK_LACKS(stacks, "@plt;");
}

/* A name is shorter in a profile that lacks its namesakes. */
static const char *with_plain_names(const char *stacks)
{
	return replaced(stacks, " ?[<(][^;\\n]*", "");
}

TEST_ON_BOTH(short_windows_get_true_callers_and_no_others)
{
	build_hazards();
	const char *whole = replaced(with_plain_names(record_stacks("./hazards 40")), "^", ";");
	/* Where the windows fall depends on the loader, so periods are tried until one falls well.
	 */
	bool has_main = false;
	for (int period = 1009; !has_main && period < 1040; period++) {
		const char *strobed = record_stacks(text("--strobe 300/%d ./hazards 40", period));
		strobed = with_plain_names(lines_without(strobed, "std::|__gnu_cxx::"));
		/* What follows the gap must be the end of a stack that occurred. */
		FOR_EACH(end, split_lines(captures(strobed, "^\\[gap](;.*)")))
			CHECK_CONTAINS(whole, text("%s\n", end));
		/* A window is far shorter than a round, so only a return can give it main. */
		has_main = strstr(strobed, "[gap];main;long_jumps;mark\n");
	}
	CU_ASSERT(has_main);
}

static const char *record_fibers(const char *mode)
{
	SHELL_OK("%s-linux-gnu-gcc -O0 -o fibers '%s'", machine->name,
		 source_path("tests/decoder/stacks/programs/fibers.c"));
	return record_stacks(text("./fibers %s", mode));
}

/* Returns each pair of a fiber and the work that a stack gives to it. */
static const char *owners_of_work(const char *stacks)
{
	return distinct_lines(captures(stacks, "^.*(red|blue);loop;(.*_work)$"));
}

TEST_ON_BOTH(a_routine_that_both_starts_and_resumes_fibers_does_not_mix_them)
{
	const char *stacks = record_fibers("call"), *owners = owners_of_work(stacks);
	CHECK_CONTAINS(stacks, ";loop;red_work\n");
	CHECK_LACKS(owners, "red blue_work");
	CHECK_LACKS(owners, "blue red_work");
}

TEST_ON_BOTH(fibers_that_a_signal_handler_switches_keep_their_stacks)
{
	const char *stacks = record_fibers("signal");
	CHECK_TEXT(owners_of_work(stacks), "blue blue_work\nred red_work\n");
	/* With the contexts of a newer glibc for AArch64, a resumed fiber's outer callers are a
	 * gap. */
	if (!count_matches(stacks, "^libc[^;\n]*;red"))
		CHECK_LACKS(stacks, "[gap]");
}

/* Each stack of the workers' own functions, less what the runtime does above them. */
static const char *stacks_of_workers(const char *folded)
{
	const char *stacks = replaced(bare_stacks(folded), ";(runtime\\.|__kernel).*|main\\.", "");
	stacks = replaced(stacks, "(;descend)+", ";descend");
	stacks = replaced(stacks, "gowrap", "func"); /* as Go 1.19 names them */
	stacks = replaced(stacks, "^\\[gap];func", "func");
	return distinct_lines(lines_with(stacks, "^(?!runtime).*(red|blue|spin|descend)"));
}

/* Checks that no stack is wrong, and returns them all. */
static const char *record_workers(int threads)
{
	SHELL_OK("GOMAXPROCS=%d trace2prof record --emulate ./workers", threads);
	const char *folded = SHELL_OK("trace2prof export -f folded -o -");
	CHECK_CONTAINS(folded, "Work;runtime.asyncPreempt");
	const char *stacks = stacks_of_workers(folded);
	CHECK_CONTAINS(stacks, "func1;red;redWork\n");
	stacks = lines_without(stacks, "^(func1|\\[gap])(;red)?(;redWork)?(;spin)?$");
	CHECK_TEXT(lines_without(stacks, "^(func2|\\[gap])(;blue)?(;blueWork)?(;spin|;descend)?$"),
		   "");
	return folded;
}

TEST_ON_BOTH(preempted_goroutines_keep_their_own_stacks)
{
	SHELL_OK("GOARCH=%s GOCACHE=${GOCACHE:-$PWD/cache} go build -o workers '%s'",
		 machine == &aarch64 ? "arm64" : "amd64",
		 source_path("tests/decoder/stacks/programs/workers.go"));
	record_workers(3);
	/* The clock decides where goroutines are preempted, so one run may be unlucky. */
	bool is_mostly_known = false;
	for (int run = 0; run < 5 && !is_mostly_known; run++) {
		const char *folded = record_workers(1);
		is_mostly_known = stacks_total(folded, "gap]") < sum_of_lines(folded) / 2;
	}
	CU_ASSERT(is_mostly_known);
}

TEST(one_frame_stands_for_the_middle_of_a_very_deep_stack)
{
	/* The differences of the Thue-Morse sequence never repeat a cycle at once. */
	write_file("deep.c", "void a(int), b(int), c(int), (*next[])(int) = {a, b, c};\n"
			     "void bottom(void) {}\n"
			     "#define F(f) void f(int n) { if (n == 3000) bottom(); else "
			     "next[1 + __builtin_parity(n + 1) - __builtin_parity(n)](n + 1); }\n"
			     "F(a) F(b) F(c) int main(void) { a(0); }\n");
	SHELL_OK("gcc deep.c -o deep && trace2prof record --emulate ./deep");
	const char *folded = SHELL_OK("trace2prof export -f folded -o -");
	CU_ASSERT(matches(lines_with(folded, ";bottom "),
			  "\\A.*;main;a;c;b;a;.*;\\[\\.{3}];.*\n\\z"));
	size_t most = 0;
	FOR_EACH(stack, split_lines(folded))
		most = MAX(most, g_strv_length(split_at(stack, ";")));
	CU_ASSERT(most > 1000 && most < 1030);
	const char *calls =
		rows_at(SHELL_OK("trace2prof report --json"), "functions", "name calls");
	CHECK_EQUAL(sum_of_lines(lines_with(calls, "^\"[abc]\" ")), 3001);
}
