/* Coverage is held to gcov's, and read by genhtml. */
#include "tests/support/outputs.h"

static const char *coverage(const char *compiler)
{
	return SHELL_OK("cp '%s' . && %s -g router.c -o router && "
			"trace2prof record --emulate -- ./router && trace2prof export -f lcov -o -",
			source_path("tests/programs/router.c"), compiler);
}

static size_t line_of(const char *code)
{
	const char *source = read_file("router.c"), *at = strstr(source, code);
	REQUIRE(at);
	return count_matches(text("%.*s", (int)(at - source), source), "\\n") + 1;
}

static uint64_t count_of(const char *info, const char *code)
{
	return decimal(capture(info, text("^DA:%zu,(\\d+)$", line_of(code))));
}

TEST(without_optimization_every_line_and_function_is_as_in_gcov)
{
	const char *info = coverage("gcc -O0");
	const char *gcov = SHELL_OK("gcc -O0 --coverage router.c -o counted && ./counted && "
				    "gcov -b --stdout counted-router.gcda");
	const char *counts = replaced(gcov, "#####", "0");
	char **lines = split_lines(captures(counts, "^ *(\\d+)\\*?: *(\\d+):"));
	CU_ASSERT(g_strv_length(lines) > 25);
	FOR_EACH(line, lines)
		CHECK_CONTAINS(info, text("\nDA:%s\n", replaced(line, "(\\d+) (\\d+)", "\\2,\\1")));
	CHECK_TEXT(sorted_lines(replaced(captures(info, "^FNDA:(\\d+),(\\w+)"), "(\\d+) (\\w+)",
					 "\\2 \\1")),
		   sorted_lines(captures(gcov, "^function (\\w+) called (\\d+)")));
	CHECK_TEXT(sorted_lines(captures(info, text("^BRDA:%zu,0,\\d,(.*)", line_of("argc > 5")))),
		   "0\n1\n");
	CHECK_LACKS(info, text("\nDA:%zu,", line_of("static volatile long sink")));
}

static void check_optimized(const char *compiler)
{
	const char *info = coverage(compiler);
	CHECK_EQUAL(count_of(info, "sink = i;"), 5025);
	CHECK_EQUAL(count_of(info, "/* inlined twice */"), 11);
	CHECK_EQUAL(count_of(info, "/* never */"), 0);
	CHECK_CONTAINS(info, "\nFNDA:0,unused\n");
	CHECK_CONTAINS(info, "\nFNDA:11,tally\n");
	CHECK_EQUAL(count_matches(info, "^SF:"), 1);

	write_file("info", info);
	const char *summary = SHELL_OK("genhtml --branch-coverage -o html info");
	CHECK_TEXT(capture(summary, "(\\d+) of (\\d+) lines"),
		   capture(replaced(info, "LF:(\\d+)\\nLH:(\\d+)", "@\\2 \\1"), "@(.*)"));
}

TEST(optimized_x86_code_has_its_true_counts)
{
	check_optimized("gcc -O2");
}

TEST(optimized_aarch64_code_from_clang_has_its_true_counts)
{
	check_optimized("clang-19 --target=aarch64-linux-gnu -O2 -fno-unroll-loops");
}

TEST(only_a_whole_trace_says_that_code_never_ran)
{
	CHECK_CONTAINS(coverage("gcc -O0"), ",0\n");
	struct result result = shell("trace2prof record --emulate --strobe 997/5003 -- ./router && "
				     "trace2prof export -f lcov -o -");
	CHECK_EQUAL(result.status, 0);
	CHECK_CONTAINS(result.err, "the trace is not whole");
	CU_ASSERT(count_of(result.out, "sink = i;") > 0);
	CHECK_TEXT(lines_with(result.out, "^(DA|BRDA):.*,[0-]$|^FNDA:0"), "");

	result = shell("trace2prof export --itrace=i97i -f lcov -o out");
	CHECK_EQUAL(result.status, 1);
	CHECK_CONTAINS(result.err, "samples cannot tell");
}

TEST(a_program_without_lines_is_refused)
{
	struct result result =
		shell("gcc '%s' -o router && trace2prof record --emulate -- ./router && "
		      "trace2prof export -f lcov -o out",
		      source_path("tests/programs/router.c"));
	CHECK_EQUAL(result.status, 1);
	CHECK_CONTAINS(result.err, "build with -g");
}

TEST(programs_that_share_a_source_share_its_branches)
{
	write_file("sign.c", "int sign(int x) { if (x < 0) return -1; return 1; }\n");
	write_file("a.c", "int sign(int);\nint main(void) { return sign(-5) + 1; }\n");
	write_file("b.c", "int sign(int);\nint main(void) { return sign(5) - sign(6); }\n");
	const char *info =
		SHELL_OK("gcc -g -c sign.c && gcc a.c sign.o -o a && gcc sign.o b.c -o b && "
			 "trace2prof record --emulate -- sh -c './a && ./b' && "
			 "trace2prof export -f lcov -o -");
	CHECK_TEXT(lines_with(info, "^BR"), "BRDA:1,0,0,1\nBRDA:1,0,1,2\nBRF:2\nBRH:2\n");
}

TEST(the_line_that_declares_a_function_counts_its_inlined_calls)
{
	write_file("a.c", "volatile int sink;\n"
			  "void add(int x)\n"
			  "{ sink += x; }\n"
			  "int main(void) { for (int i = 0; sink < 10; i++) add(i); }\n");
	const char *info = SHELL_OK("gcc -g -O2 a.c -o a && trace2prof record --emulate -- ./a && "
				    "trace2prof export -f lcov -o -");
	CHECK_CONTAINS(info, "\nFNDA:5,add\n");
	CHECK_CONTAINS(info, "\nDA:2,5\n");
}

TEST(a_caught_exception_adds_no_turn_to_its_loop)
{
	write_file("a.cpp", "void fail() { throw 1; }\n"
			    "int main() {\n"
			    "  for (int i = 0; i < 10; i++)\n"
			    "    try { fail(); } catch (int) {}\n"
			    "}\n");
	CHECK_CONTAINS(SHELL_OK("clang++-19 -g a.cpp -o a && trace2prof record --emulate -- ./a && "
				"trace2prof export -f lcov -o -"),
		       "\nDA:3,11\n");
}
