/* The call stacks of a real execution, through all that departs from plain calls and returns. */
#include "tests/programs/scenarios.h"

static void build_hazards(void)
{
	SHELL_OK("%s-linux-gnu-g++ -O2 -fno-reorder-blocks-and-partition -Wl,-z,lazy -o hazards "
		 "'%s'",
		 machine->name, source_path("tests/decoder/stacks/programs/hazards.cpp"));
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
		SHELL_OK("grep ';mark$' stacks | sed -E 's/.*;main;//; s/;[_a-zA-Z]*kill;/;kill;/; "
			 "s/^[^;]+;[^;]+;in_thread/in_thread/' "
			 "| LC_ALL=C sort"),
		"exceptions;guarded;mark\n"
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

/* Returns each pair of a fiber and the work that a stack gives to it. */
static const char *owners_of_work(const char *mode)
{
	SHELL_OK("%s-linux-gnu-gcc -O0 -o fibers '%s'", machine->name,
		 source_path("tests/decoder/stacks/programs/fibers.c"));
	record_stacks("stacks", mode);
	return SHELL_OK("sed -nE 's/.*(red|blue);loop;(.*_work)$/\\1 \\2/p' stacks | sort -u");
}

TEST_ON_BOTH(a_routine_that_both_starts_and_resumes_fibers_does_not_mix_them)
{
	const char *owners = owners_of_work("./fibers call");
	CHECK_CONTAINS(read_file("stacks"), ";loop;red_work\n");
	CHECK_LACKS(owners, "red blue_work");
	CHECK_LACKS(owners, "blue red_work");
}

TEST_ON_BOTH(fibers_that_a_signal_handler_switches_keep_their_stacks)
{
	CHECK_TEXT(owners_of_work("./fibers signal"), "blue blue_work\nred red_work\n");
	CHECK_LACKS(read_file("stacks"), "[gap]");
}

TEST_ON_BOTH(preempted_goroutines_keep_their_own_stacks)
{
	SHELL_OK("GOARCH=%s GOCACHE=$PWD/cache go build -o workers '%s'",
		 machine == &aarch64 ? "arm64" : "amd64",
		 source_path("tests/decoder/stacks/programs/workers.go"));
	for (int threads = 1; threads <= 3; threads += 2) {
		SHELL_OK("GOMAXPROCS=%d trace2prof record --emulate ./workers && "
			 "trace2prof export -f folded -o folded",
			 threads);
		/* Each stack of the program's own functions, less what the runtime does above them.
		 */
		const char *stacks = SHELL_OK("sed -E 's/;(runtime\\.|__kernel).*//; s/ [0-9]+$//; "
					      "s/main\\.//g; s/(;descend)+/;descend/; "
					      "s/^\\[gap];func/func/' folded | "
					      "grep -E 'red|blue|spin|descend' | grep -v "
					      "'^runtime' | LC_ALL=C sort -u | tee own");
		CHECK_CONTAINS(read_file("folded"), "Work;runtime.asyncPreempt");
		CHECK_CONTAINS(stacks, "func1;red;redWork\n");
		CHECK_TEXT(
			SHELL_OK("sed -E '/^(func1|\\[gap])(;red)?(;redWork)?(;spin)?$/d; "
				 "/^(func2|\\[gap])(;blue)?(;blueWork)?(;spin|;descend)?$/d' own"),
			"");
		if (threads == 1)
			CHECK_TEXT(SHELL_OK("awk '{ all += $NF } /gap]/ { gap += $NF } "
					    "END { print (gap < all / 2) }' folded"),
				   "1\n");
	}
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
	CHECK_TEXT(SHELL_OK("trace2prof export -f folded -o - | awk -F';' 'NF > most { most = NF } "
			    "/;bottom / { print /;main;a;c;b;a;.*;\\[\\.\\.\\.\\];/ } "
			    "END { print (most > 1000 && most < 1030) }'"),
		   "1\n1\n");
	CHECK_TEXT(SHELL_OK("trace2prof report --json | jq '[.functions[] | "
			    "select(.name | test(\"^[abc]$\")) | .calls] | add'"),
		   "3001\n");
}
