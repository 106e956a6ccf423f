/* Random runs in every mode: each engine must give what ran, and both the same bytes. */
#include "tests/decoder/pt/random_run.h"

enum {
	MODES = 32
};

static const char *export(const char *options)
{
	return SHELL_OK("trace2prof export --symfs . -f ranges -o - --stats stats.json %s",
			options);
}

static void check_run(uint32_t seed, size_t instructions)
{
	g_autofree struct tally *ran = g_new0(struct tally, 1), *found = g_new0(struct tally, 1);
	random_run(seed, instructions, ran);
	const char *native = export("--decoder native -j 2");
	tally_ranges(native, found);
	CHECK_EQUAL(statistic("instructions"), instructions);
	CHECK_EQUAL(statistic("bad_packets"), 0);
	if (memcmp(ran, found, sizeof(*ran)) != 0)
		check_abort(text("seed %u gives other counts than ran", seed), __FILE__, __LINE__);
	if (!g_str_equal(export("--decoder reference -j 1"), native))
		check_abort(text("seed %u sets the engines apart", seed), __FILE__, __LINE__);
}

TEST(every_mode_gives_what_ran)
{
	for (uint32_t seed = 0; seed < 2 * MODES; seed++)
		check_run(seed, 20000);
}

TEST(a_long_trace_is_cut_into_pieces_without_a_seam)
{
	check_run(2, 600000);
	REQUIRE(statistic("trace_bytes") > 300 << 10);
	CHECK_TEXT(SHELL_OK("trace2prof export --symfs . -f folded -o - -j 1 | cksum"),
		   SHELL_OK("trace2prof export --symfs . -f folded -o - -j 3 | cksum"));
}

TEST(the_engines_agree_wherever_the_file_is_cut)
{
	g_autofree struct tally *ran = g_new0(struct tally, 1);
	random_run(16 + 8 + 2, 20000, ran);
	SHELL_OK("mv perf.data whole.data");
	for (int size = 3000; size < 3024; size++) {
		SHELL_OK("head -c %d whole.data > perf.data", size);
		CHECK_TEXT(export("--decoder reference"), export("--decoder native"));
	}
}

TEST(a_cut_file_gives_a_subset_and_a_damaged_one_an_answer)
{
	g_autofree struct tally *ran = g_new0(struct tally, 1), *found = g_new(struct tally, 1);
	random_run(16 + 2, 50000, ran);
	SHELL_OK("mv perf.data whole.data");
	for (int i = 0; i < 16; i++) {
		const char *engine = i % 2 ? "--decoder reference" : "--decoder auto";
		SHELL_OK("head -c %d whole.data > perf.data", 2000 + 997 * i);
		memset(found, 0, sizeof(*found));
		tally_ranges(export(engine), found);
		CU_ASSERT(statistic("instructions") > 0);
		bool is_subset = true;
		for (size_t offset = 0; offset < CODE_SIZE; offset++)
			is_subset &= found->executions[offset] <= ran->executions[offset] &&
				     found->taken[offset] <= ran->taken[offset];
		CU_ASSERT(is_subset);

		SHELL_OK("cp whole.data perf.data && dd if=whole.data of=perf.data bs=1 count=300 "
			 "skip=%d seek=%d conv=notrunc",
			 3000 + 131 * i, 1500 + 211 * i);
		export(engine);
		CU_ASSERT(statistic("instructions") > 25000);
	}
}
