#include "tests/support/outputs.h"

/* The second build grinds 1000 more rounds in each of five calls, and renames a function. */
static void record_both(const char *environment)
{
	const char *source = read_file(source_path("tests/programs/router.c"));
	const char *sources[] = {
		source, replaced(replaced(source, "\\+ 1000", "+ 2000"), "descend", "sink_in")};
	for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
		write_file("router.c", sources[i]);
		SHELL_OK("gcc -O1 -g -static router.c -o router && %s trace2prof record --emulate "
			 "-o %zu.data -- ./router",
			 environment, i);
	}
}

static const char *row_of(const char *json, const char *name, const char *paths)
{
	return capture(rows_at(json, "functions", text("name %s", paths)),
		       text("^\"%s\" (.*)", name));
}

TEST(a_rebuilt_program_is_compared_function_by_function)
{
	record_both(KEEPING);
	const char *json = SHELL_OK(KEEPING "trace2prof diff 0.data 1.data --json");
	const char *old = SHELL_OK(KEEPING "trace2prof report 0.data --json"),
		   *new = SHELL_OK("trace2prof report 1.data --json");
	CHECK_EQUAL(number_at(json, "total.old"), number_at(old, "total"));
	CHECK_EQUAL(number_at(json, "total.new"), number_at(new, "total"));
	CHECK_TEXT(string_at(json, "functions.0.name"), "grind");
	CHECK_TEXT(row_of(json, "grind", "own.old calls.old"), row_of(old, "grind", "count calls"));
	CHECK_TEXT(row_of(json, "grind", "own.new calls.new"), row_of(new, "grind", "count calls"));
	CHECK_TEXT(row_of(json, "heavy", "own.change inclusive.change"),
		   text("0 %s", row_of(json, "grind", "own.change")));
	CHECK_TEXT(row_of(json, "descend", "calls"), "{\"old\":8,\"new\":0,\"change\":-8}");
	CHECK_TEXT(row_of(json, "sink_in", "calls.change"), "8");
	CHECK_LACKS(json, "\"light\"");

	const char *printed = unpadded(SHELL_OK(KEEPING "trace2prof diff 0.data 1.data"));
	CHECK_CONTAINS(printed, text("Change: +%s (+", values_at(json, "total.change")));
	CHECK_CONTAINS(printed, "\n-8 8 0 descend ");

	SHELL_OK(KEEPING "trace2prof export 0.data -f counts -o 0.counts");
	CHECK_TEXT(values_at(SHELL_OK(KEEPING "trace2prof diff 0.counts 1.data --json"),
			     "total functions"),
		   values_at(json, "total functions"));
	CHECK_CONTAINS(
		flame_data(SHELL_OK(KEEPING "trace2prof diff 0.data 1.data -f flamegraph -o -")),
		"\"descend\"");
	CHECK_CONTAINS(
		flame_data(SHELL_OK(KEEPING "trace2prof diff 0.data 1.data -f flamegraph -o -")),
		"\"sink_in\"");
}

TEST(only_growth_beyond_the_threshold_fails)
{
	record_both(KEEPING);
	struct result result = shell(KEEPING "trace2prof diff 0.data 1.data --fail-above 1");
	CHECK_EQUAL(result.status, 3);
	CHECK_CONTAINS(result.out, "grind");
	CHECK_CONTAINS(result.err, "--fail-above allows 1%");
	SHELL_OK(KEEPING "trace2prof diff 0.data 1.data --fail-above 100");
	SHELL_OK(KEEPING "trace2prof diff 1.data 0.data --fail-above 0");
	CHECK_CONTAINS(SHELL_OK("trace2prof diff 1.data 1.data --fail-above 0"), "Change: +0 ");
}

TEST(a_run_that_lacks_its_binary_passes_no_gate)
{
	SHELL_OK(
		"gcc -O1 -g '%s' -o router && trace2prof record --emulate -o 0.data -- ./router && "
		"cp router other && trace2prof record --emulate -o 1.data -- ./other && rm other "
		"router",
		source_path("tests/programs/router.c"));
	struct result result = shell("trace2prof diff 0.data 1.data --fail-above 5");
	CHECK_EQUAL(result.status, 1);
	CHECK_CONTAINS(result.err, "warning: 1.data: ");
	CHECK_CONTAINS(result.err, "cannot be held to a threshold");
}

TEST(counts_have_their_exact_total_without_their_binary)
{
	record_both(KEEPING);
	const char *exact = SHELL_OK(KEEPING "trace2prof diff 0.data 1.data --json");
	SHELL_OK(KEEPING "trace2prof export 0.data -f counts -o 0.counts && rm -r .debug");
	CHECK_TEXT(values_at(SHELL_OK(KEEPING "trace2prof diff 0.counts 1.data --json"), "total"),
		   values_at(exact, "total"));
}

TEST(a_program_without_a_build_id_outlives_its_rebuild)
{
	for (int rounds = 1; rounds <= 2; rounds++) {
		write_file("a.c", text("void step(void) {}\n"
				       "int main(void) { for (int i = 0; i < %d; i++) step(); }\n",
				       rounds));
		SHELL_OK("gcc -Wl,--build-id=none a.c -o a && cp a a%d && " KEEPING
			 "trace2prof record --emulate -o %d.data -- ./a && "
			 "trace2prof export %d.data -f counts -o %d.counts",
			 rounds, rounds, rounds, rounds);
	}
	const char *const commands[] = {
		"trace2prof diff 1.data 2.data",
		"trace2prof diff 1.counts 2.counts",
		"trace2prof diff 1.data 2.data --binary a",
		"rm -r .debug && trace2prof diff 1.data 2.data --binary a1",
		"trace2prof diff 1.counts 2.counts --binary a --binary a1",
	};
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		CHECK_TEXT(
			row_of(SHELL_OK("export HOME=$PWD; %s --json --fail-above 9", commands[i]),
			       "step", "calls.old calls.new"),
			"1 2");
}

TEST(wrong_usage_is_explained)
{
	write_file("a", "1\n");
	const char *const cases[][2] = {{"a", "name the old one"},
					{"a b -f pprof", "choose one of text"},
					{"a b -f flamegraph", "add -o FILE"},
					{"a b -o a", "would be overwritten"},
					{"a b --fail-above many", "--fail-above"}};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct result result = shell("trace2prof diff %s", cases[i][0]);
		CHECK_EQUAL(result.status, 2);
		CHECK_CONTAINS(result.err, cases[i][1]);
	}
}
