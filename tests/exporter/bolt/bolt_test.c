#include "tests/programs/shop.h"

#include <inttypes.h>

/* Debian's perf2bolt-19 does not know its own name, and acts as llvm-bolt. */
#define PERF2BOLT "$(dirname $(realpath $(command -v llvm-bolt-19)))/perf2bolt shop --pa"

/* `runner` precedes the program in a command that runs it. */
static void check_rewrite(const char *compiler, const char *runner)
{
	const char *printed = record_shop(text("%s -O2 -Wl,-q", compiler));
	SHELL_OK("trace2prof export -f bolt -o shop.pa");
	const char *log = SHELL_OK("llvm-bolt-19 shop -o rewritten --pa -p shop.pa --dyno-stats "
				   "--reorder-blocks=ext-tsp --reorder-functions=cdsort "
				   "--split-functions 2>&1");
	/* Nine are shop.c's, and the rest start and end the process. */
	CU_ASSERT(decimal(capture(log, "(\\d+) out of \\d+ functions.*non-empty")) >= 12);
	CHECK_CONTAINS(log, " : taken branches (-");
	CHECK_TEXT(SHELL_OK("%s ./rewritten", runner), printed);

	/* The lazy binder's stub and other start-up code, which BOLT does not disassemble. */
	log = SHELL_OK(PERF2BOLT " -p shop.pa -o edges 2>&1");
	CU_ASSERT(decimal(capture(log, "function contents: (\\d+)")) <= 4);
	CHECK_CONTAINS(log, "involving unknown regions: 0");
}

TEST(bolt_rewrites_aarch64_code)
{
	check_rewrite(GCC, "qemu-aarch64 -L /usr/aarch64-linux-gnu");
}

TEST(bolt_rewrites_x86_code_at_a_fixed_address)
{
	check_rewrite("gcc -no-pie", "");
}

/* Turns the address of every instruction executed into runs from one taken branch to the next. */
static const char *records_by_single_step(void)
{
	SHELL_OK("qemu-aarch64 -L /usr/aarch64-linux-gnu " SINGLE_STEP " -d exec,nochain -D log "
		 "-dfilter 0x400000..0x4fffff ./shop");
	char **steps = split_lines(captures(read_file("log"), "^[^/\n]*/(\\w+)"));
	g_autoptr(GString) records = g_string_new("");
	const char *exits = lines_with(SHELL_OK("llvm-objdump-19 -d shop"), "\\b(ret|br)\\b");
	const char *first = steps[0];
	char kind = 'f';
	for (char **step = steps; step[1]; step++) {
		if (hex(step[1]) == hex(step[0]) + 4)
			continue;
		g_string_append_printf(records, "%c %s %s 1\nB %s %s 1 0\n", kind, first, step[0],
				       step[0], step[1]);
		first = step[1];
		kind = strstr(exits, text(" %" PRIx64 ":", hex(step[0]))) ? 'f' : 'F';
	}
	return text("%s", records->str);
}

/* The edges that BOLT derives for the functions of shop.c. */
static const char *edges(const char *records)
{
	SHELL_OK(PERF2BOLT " -p %s -o edges", records);
	const char *own =
		lines_with(read_file("edges"),
			   "^\\d (main|branchy|count_down|cloned|split|uses_split|dispatch)");
	return sorted_lines(lines_with(own, "^(\\S+ ){3}1 [^_]"));
}

TEST(bolt_finds_the_same_edges_as_from_single_stepping)
{
	record_shop(GCC " -O2 -no-pie -Wl,-q");
	SHELL_OK("trace2prof export -f bolt -o ours");
	write_file("stepped", records_by_single_step());
	const char *ours = edges("ours");
	CHECK_TEXT(ours, edges("stepped"));
	CU_ASSERT(g_regex_match_simple("^1 branchy (\\w+) 1 branchy \\w+ 0 125\n"
				       "1 branchy \\1 1 branchy \\w+ 0 875$",
				       ours, G_REGEX_MULTILINE, 0));
}

TEST(calls_from_another_binary_count)
{
	record_shop(GCC " -O2");
	CHECK_CONTAINS(SHELL_OK("trace2prof export -f bolt --binary libshop.so -o -"),
		       text("B X:0 %" PRIx64 " 1505 0\n",
			    symbol_offset("libshop.so", "in_library") + code_bias("libshop.so")));
}

TEST(calls_that_the_input_does_not_show_count)
{
	record_shop(GCC " -O2 -Wl,-q");
	SHELL_OK("trace2prof export -f ranges --binary libshop.so -o text && "
		 "trace2prof export text -f bolt --binary libshop.so -o records && "
		 "mv libshop.so shop && " PERF2BOLT " -p records -o edges");
	CHECK_CONTAINS(read_file("edges"), "0 [unknown] 0 1 in_library 0 0 1505\n");
}
