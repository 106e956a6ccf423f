/* One profile of two programs that link the same object. */
#include "tests/support/clang.h"

#define EXPORT "trace2prof export a.data b.data "
#define BOTH EXPORT "--binary a --binary b "

/* `a` calls `common` 300 times and `only_a` once, and `b` calls it 50 times and `only_b` 7. */
static void record_programs(const char *compiler_of_a, const char *compiler_of_b)
{
	write_file("library.c", "volatile int sink;\n"
				"void common(void) { sink++; }\n"
				"void only_a(void) { sink--; }\n"
				"void only_b(void) { sink = 2; }\n"
				"void never(void) { sink = 3; }\n");
	write_file("a.c", "void common(void), only_a(void);\nint main(void) {\n"
			  "for (int i = 0; i < 300; i++)\ncommon();\nonly_a();\n}\n");
	write_file("b.c", "void common(void), only_b(void);\nint main(void) {\n"
			  "for (int i = 0; i < 50; i++) {\ncommon();\nif (i < 7)\nonly_b();\n}}\n");
	SHELL_OK("%s -o a a.c library.c && %s -o b b.c library.c && "
		 "trace2prof record --emulate -o a.data -- ./a && "
		 "trace2prof record --emulate -o b.data -- ./b",
		 compiler_of_a, compiler_of_b);
}

static void check_clang(const char *clang, const char *options, int added)
{
	record_programs(clang, clang);
	SHELL_OK(BOTH "-f llvm %s -o both", options);
	compile_with(clang, "library.c", "both");
	CHECK_EQUAL(entry_count("common"), 350 + added);
	CHECK_EQUAL(entry_count("only_a"), 1 + added);
	CHECK_EQUAL(entry_count("only_b"), 7 + added);
	CHECK_EQUAL(entry_count("never"), 0);
}

TEST(clang_gets_the_counts_of_both_programs)
{
	/* Without contexts, clang adds one to each entry count that is not 0. */
	check_clang(CLANG BY_LINE, "", 1);
	SHELL_OK(EXPORT "-f llvm-text --output-dir each && " BOTH "-f llvm-text -o ours && "
			"llvm-profdata-19 merge --sample --text each/[ab].prof.txt -o theirs");
	CHECK_TEXT(sorted_lines(read_file("ours")), sorted_lines(read_file("theirs")));
}

TEST(contexts_under_two_different_mains_are_kept)
{
	check_clang(CLANG_X86 BY_PROBE, "--context-sensitive", 0);
}

TEST(gcc_gets_the_counts_of_both_programs)
{
	record_programs(GCC " -O2 -g", GCC " -O2 -g");
	SHELL_OK(BOTH "-f gcc -o both && " GCC
		      " -O2 -g -c library.c -fauto-profile=both -fdump-ipa-afdo-details=dump");
	CHECK_CONTAINS(read_file("dump"), "count: 350");
	CHECK_CONTAINS(read_file("dump"), "count: 7");
}

TEST(a_binary_without_a_profile_is_left_out)
{
	record_programs(CLANG " -O2", CLANG BY_LINE);
	struct result sum = shell(BOTH "-f llvm-text -o -");
	CHECK_CONTAINS(sum.err, "left out: ");
	CHECK_TEXT(sum.out, SHELL_OK(EXPORT "--binary b -f llvm-text -o -"));
}

TEST(probes_and_lines_are_not_summed)
{
	record_programs(CLANG BY_PROBE, CLANG BY_LINE);
	struct result sum = shell(BOTH "-f llvm -o both");
	CHECK_EQUAL(sum.status, 1);
	CHECK_CONTAINS(sum.err, "other profiling flags");
	CHECK_CONTAINS(shell(BOTH "-f order -o both").err, "there are several");
}
