/* A real program and its C library, against QEMU's log of every instruction. */
#include "tests/programs/scenarios.h"
#include "tests/support/labels.h"

#include <inttypes.h>

enum {
	LOAD_ADDRESS = 0x400000, /* of a static program */
	MOST_BYTES = 1 << 20
};

/* Every engine, number of workers and kind of input must give the same bytes. */
static const char *export_every_way(const char *format)
{
	const char *export = text("trace2prof export --strict --stats stats.json -f %s", format);
	SHELL_OK("%s --decoder native -j 1 -o out", export);
	const char *const ways[] = {"--decoder native -j 2", "--decoder reference -j 2",
				    "--timeless - <perf.data"};
	for (size_t i = 0; i < G_N_ELEMENTS(ways); i++)
		SHELL_OK("%s %s -o other && cmp out other", export, ways[i]);
	return read_file("out");
}

static void check_executions(const char *ranges, char **steps)
{
	g_autofree uint64_t *ran = g_new0(uint64_t, MOST_BYTES),
			    *found = g_new0(uint64_t, MOST_BYTES);
	FOR_EACH(step, steps) {
		REQUIRE(hex(step) - LOAD_ADDRESS < MOST_BYTES);
		ran[hex(step) - LOAD_ADDRESS]++;
	}
	FOR_EACH(range, split_lines(lines_with(ranges, "^\\w+-\\w+:"))) {
		char **parts = split_at(range, "-:");
		REQUIRE(hex(parts[1]) < MOST_BYTES);
		for (uint64_t offset = hex(parts[0]); offset <= hex(parts[1]); offset++)
			found[offset] += decimal(parts[2]);
	}
	for (size_t offset = 0; offset < MOST_BYTES; offset++)
		if (ran[offset])
			CHECK_EQUAL(found[offset], ran[offset]);
	/* That leaves no count for an instruction that never ran. */
	CHECK_EQUAL(statistic("instructions"), g_strv_length(steps));
}

/* The log cannot tell a shorter jump from a long instruction. */
static void add_jump(GString *jumps, uint64_t from, uint64_t to, uint64_t count)
{
	if (to - from > machine->longest_instruction)
		g_string_append_printf(jumps, "%" PRIx64 "->%" PRIx64 " %" PRIu64 "\n", from, to,
				       count);
}

static void check_branches(const char *ranges, char **steps)
{
	g_autoptr(GString) ran = g_string_new("");
	g_autoptr(GString) found = g_string_new("");
	for (char **step = steps; step[1]; step++)
		add_jump(ran, hex(step[0]) - LOAD_ADDRESS, hex(step[1]) - LOAD_ADDRESS, 1);
	FOR_EACH(branch, split_lines(lines_with(ranges, "^\\w+->"))) {
		char **parts = split_at(branch, "->:");
		add_jump(found, hex(parts[0]), hex(parts[1]), decimal(parts[2]));
	}
	CU_ASSERT(count_matches(found->str, "\n") > 100);
	CHECK_TEXT(sums_by_key(found->str), sums_by_key(ran->str));
}

TEST_ON_BOTH(each_instruction_and_branch_counts_as_often_as_it_ran)
{
	build_scenarios("-static");
	SHELL_OK(RECORD "calls 1000");
	char **steps = split_lines(SHELL_OK("%s", single_step("calls 1000")));
	const char *ranges = export_every_way("ranges");
	check_executions(ranges, steps);
	check_branches(ranges, steps);
}

static void check_formats(const char *options)
{
	SHELL_OK("trace2prof record --emulate %s", options);
	export_every_way("ranges");
	export_every_way("pprof");
	CHECK_EQUAL(pprof_total("out"), statistic("instructions"));
	const char *folded = export_every_way("folded");
	CHECK_EQUAL(sum_of_lines(folded), statistic("instructions"));
	CHECK_TEXT(folded, sorted_lines(folded));
	CHECK_TEXT(distinct_lines(bare_stacks(folded)), sorted_lines(bare_stacks(folded)));
	CU_ASSERT(
		matches(export_every_way("llvm-text --context-sensitive"), "work:\\S+ @ counted]"));
}

/* These are long enough to be divided among the workers. */
TEST_ON_BOTH(threads_and_windows_give_the_same_profiles_in_every_way)
{
	build_scenarios("-g");
	check_formats("./scenarios threads 150000");
	check_formats("--strobe 500/5000 ./scenarios forks 150000");
}
