/* Whatever a path or a symbol holds, the real consumers of a compiler's formats read them. */
#include "tests/support/outputs.h"

/* As printf and sed spell them. Each takes the place of 9 bytes. */
static const char *const names[] = {"a b;c:d e",	 "a:1 b:2 c", "#a\\nb\\r 1:2",
				    "\\xff\\xfe 1: 2:3", "7 [a @ b]", "\\t#a:1 @ b",
				    "!CFG: 1:2"};

#define FOLDER "$'a b;c:d\\n\\xff]: r-xp '"
#define PROGRAM FOLDER "/'pro gram;'"

/* Each odd function is called 100 times and has an odd one inlined. plain() runs 700 times. */
static void record(void)
{
	g_autoptr(GString) source =
		g_string_new("volatile int sink;\n"
			     "__attribute__((noinline)) void plain(void) { sink++; }\n");
	g_autoptr(GString) calls = g_string_new("");
	g_autoptr(GString) renames = g_string_new("");
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		g_string_append_printf(source,
				       "static void inlined_%zu(void) {\n sink--; }\n"
				       "__attribute__((noinline)) void outlined%zu(void) {\n"
				       " inlined_%zu();\n plain();\n sink++; }\n",
				       i, i, i);
		g_string_append_printf(calls, " outlined%zu();\n", i);
		g_string_append_printf(renames, "s/\\(inlined_\\|outlined\\)%zu/%s/g;", i,
				       names[i]);
	}
	write_file("odd.c", text("%sint main(void) {\n for (int i = 0; i < 100; i++) {\n%s}}\n",
				 source->str, calls->str));
	SHELL_OK("mkdir " FOLDER " && gcc -O2 -g -Wl,-q odd.c -o " PROGRAM
		 " && LC_ALL=C sed -i '%s' " PROGRAM
		 " && trace2prof record --emulate -- ./" PROGRAM,
		 renames->str);
}

/* Its entry counts, and the counts of all call targets, as LLVM reads them. */
static const char *counts_in(const char *profile)
{
	const char *json = SHELL_OK(
		"llvm-profdata-19 show --sample --all-functions --show-format=json %s 2>&1",
		profile);
	return sorted_lines(captures(json, "\"(head|samples)\": ([1-9]\\d*)"));
}

static void check_llvm(void)
{
	SHELL_OK("trace2prof export -f llvm -o binary && trace2prof export -f llvm-text -o text");
	CHECK_EQUAL(count_matches(counts_in("binary"), "^head 100$"), 7);
	CHECK_TEXT(counts_in("text"), counts_in("binary"));
	SHELL_OK("trace2prof export --context-sensitive -f llvm -o binary-contexts && "
		 "trace2prof export --context-sensitive -f llvm-text -o text-contexts");
	CHECK_CONTAINS(counts_in("binary-contexts"), "head 100\n");
	CHECK_TEXT(counts_in("text-contexts"), counts_in("binary-contexts"));
	CHECK_CONTAINS(SHELL_OK("clang-19 -O2 -g -Werror -fprofile-sample-use=text -S -emit-llvm "
				"-o - odd.c"),
		       "\"function_entry_count\", i64 701}");
}

static void check_gcc_and_bolt(void)
{
	CHECK_CONTAINS(SHELL_OK("trace2prof export -f gcc -o afdo && gcc -O2 -g -Werror -c odd.c "
				"-fauto-profile=afdo -fdump-ipa-afdo=/dev/stdout"),
		       "[count: 700]");
	CHECK_CONTAINS(SHELL_OK("trace2prof export -f bolt -o records && llvm-bolt-19 " PROGRAM
				" -o rewritten --pa -p records --print-profile --print-cfg "
				"--print-only=plain 2>&1"),
		       "Exec Count  : 700\n");
}

static void check_branches(void)
{
	SHELL_OK("trace2prof branches --itrace=i11il >script");
	CU_ASSERT(matches(SHELL_OK("llvm-profgen-19 --binary " PROGRAM
				   " --perfscript script --format text -o -"),
			  "^main:"));
	SHELL_OK("trace2prof inject --itrace=b -o branches.data");
	const char *script = SHELL_OK("HOME=$PWD perf script -i branches.data -F addr,ip,sym");
	CHECK_EQUAL(count_matches(script, "^ *[0-9a-f]* plain =>"), 700);
}

TEST(every_consumer_finds_the_counts)
{
	record();
	check_llvm();
	check_gcc_and_bolt();
	check_branches();
}
