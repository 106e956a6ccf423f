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

TEST(a_long_trace_is_cut_into_pieces_without_a_seam)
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
