/* The progress bar, under a pseudo-terminal. */
#include "tests/support/shell.h"

static const char *on_terminal(const char *command)
{
	return SHELL_OK("script -qec '%s' /dev/null </dev/null", command);
}

/* Checks that a bar grew and was erased, and returns what came after it. */
static const char *after_bar(const char *shown)
{
	g_autoptr(GRegex) bar = g_regex_new(
		"^\\rDecoding \\[ {40}\\]  0%(\\rDecoding \\[#* *\\] +\\d+%)+\\r {55,}\\r", 0, 0,
		NULL);
	g_autoptr(GMatchInfo) match = NULL;
	int end = 0;
	REQUIRE(g_regex_match(bar, shown, 0, &match) &&
		g_match_info_fetch_pos(match, 0, NULL, &end));
	CHECK_CONTAINS(shown, "[##");
	return shown + end;
}

TEST(a_terminal_gets_a_bar_that_is_gone_before_any_other_output)
{
	SHELL_OK("aarch64-linux-gnu-gcc -O2 -g -o words '%s' && trace2prof record --emulate -- "
		 "./words",
		 source_path("tools/demo/words.c"));
	CHECK_TEXT(after_bar(on_terminal("trace2prof export -o out")), "");
	CHECK_TEXT(after_bar(on_terminal("trace2prof inject --itrace=i10000il -o samples")), "");
	CHECK_TEXT(after_bar(on_terminal("trace2prof export samples -f ranges -o out")), "");
	CHECK_TEXT(after_bar(on_terminal("trace2prof branches --itrace=i1000000il >out")), "");
	CU_ASSERT(g_str_has_prefix(after_bar(on_terminal("trace2prof report")), "perf.data: Core"));

	CHECK_LACKS(on_terminal("trace2prof branches --itrace=i1000000il"), "Decoding");
	CHECK_TEXT(on_terminal("trace2prof export -o out 2>said; cat said"), "");
}

TEST(a_symbol_reaches_a_file_as_it_is_and_cannot_steer_a_terminal)
{
	SHELL_OK("echo 'void odd_name(void) {} int main(void) { odd_name(); }' | cc -g -xc - -o "
		 "odd && "
		 "sed -i 's/odd_name/odd\\x1b[2Jx/g' odd && trace2prof record --emulate ./odd");
	CHECK_CONTAINS(SHELL_OK("trace2prof export -f llvm-text -o -"), "odd\033[2Jx:");
	const char *shown = on_terminal("trace2prof export -f llvm-text -o -");
	CHECK_CONTAINS(shown, "odd?[2Jx:");
	CHECK_LACKS(shown, "\033");
	CHECK_CONTAINS(on_terminal("trace2prof inject -o - || true"), "is a terminal");
}
