/* Random runs in every mode: each engine must give what ran, and both the same bytes. */
#include "tests/decoder/pt/random_run.h"

static const char *export(const char *options)
{
	return SHELL_OK("trace2prof export --symfs . -f ranges -o - --stats stats.json %s",
			options);
}

static void check_run(int mode, size_t instructions)
{
	g_autofree struct tally *ran = g_new0(struct tally, 1), *found = g_new0(struct tally, 1);
	random_run((struct run_plan){mode, mode, .instructions = instructions}, ran, NULL);
	const char *native = export("--decoder native -j 2");
	tally_ranges(native, found);
	CHECK_EQUAL(statistic("instructions"), instructions);
	CHECK_EQUAL(statistic("bad_packets"), 0);
	if (memcmp(ran, found, sizeof(*ran)) != 0)
		check_abort(text("mode %d gives other counts than ran", mode), __FILE__, __LINE__);
	if (!g_str_equal(export("--decoder reference -j 1"), native))
		check_abort(text("mode %d sets the engines apart", mode), __FILE__, __LINE__);
}

TEST(every_mode_gives_what_ran)
{
	for (int number = 0; number < MIXED_MODES; number++)
		check_run(mixed_mode(number), 20000);
}

TEST(each_thread_has_its_branches_in_the_order_of_execution)
{
	for (int number = 0; number < MIXED_MODES; number += 3) {
		int mode = mixed_mode(number);
		g_autofree struct tally *ran = g_new0(struct tally, 1);
		random_run((struct run_plan){mode, mode, .instructions = 4000}, ran, NULL);
		/* Snapshots have no AUX records, so without time nothing orders two CPUs. */
		bool has_order = ~mode & (MODE_PER_CPU | MODE_SNAPSHOT | MODE_TIMELESS);
		for (int32_t pid = FIRST_PID; pid < FIRST_PID + 2; pid++) {
			const char *truth = true_branches(pid),
				   *found = *truth ? taken_branches(pid) : "";
			CHECK_TEXT(has_order ? found : sorted_lines(found),
				   has_order ? truth : sorted_lines(truth));
		}
	}
}

/* Returns how many instructions the engines found. */
static uint64_t check_run_with_missing_code(uint32_t seed, int mode)
{
	g_autofree struct tally *ran = g_new0(struct tally, 1), *found = g_new0(struct tally, 1);
	random_run((struct run_plan){seed, mode | MODE_MISSING_CODE, .instructions = 20000}, ran,
		   NULL);
	const char *reference = export("--decoder reference"), *native = export("--decoder native");
	if (!g_str_equal(native, reference))
		check_abort(text("mode %d sets the engines apart", mode), __FILE__, __LINE__);
	CHECK_EQUAL(statistic("bad_packets"), 0);
	tally_ranges(native, found);
	for (size_t i = 0; i < CODE_SIZE; i++)
		REQUIRE(found->executions[i] <= ran->executions[i] &&
			found->taken[i] <= ran->taken[i]);
	return statistic("instructions");
}

TEST(missing_code_costs_little_else_and_invents_nothing)
{
	uint64_t found = 0;
	for (int number = 0; number < MIXED_MODES; number++)
		found += check_run_with_missing_code(number, mixed_mode(number) & ~MODE_FILTER);
	CU_ASSERT(found / MIXED_MODES > 10000);
}

TEST(a_long_trace_is_cut_into_chunks_without_a_seam)
{
	check_run(MODE_DEFERRED_TIPS, 600000);
	REQUIRE(statistic("trace_bytes") > 300 << 10);
	CHECK_TEXT(SHELL_OK("trace2prof export --symfs . -f folded -o - -j 1 | cksum"),
		   SHELL_OK("trace2prof export --symfs . -f folded -o - -j 3 | cksum"));
}

TEST(the_engines_agree_wherever_the_file_is_cut)
{
	g_autofree struct tally *ran = g_new0(struct tally, 1);
	int mode = MODE_EVENTS | MODE_FILTER | MODE_DEFERRED_TIPS;
	random_run((struct run_plan){.mode = mode, .instructions = 20000}, ran, NULL);
	SHELL_OK("mv perf.data whole.data");
	for (int size = 3000; size < 3024; size++) {
		SHELL_OK("head -c %d whole.data > perf.data", size);
		CHECK_TEXT(export("--decoder reference"), export("--decoder native"));
	}
}
