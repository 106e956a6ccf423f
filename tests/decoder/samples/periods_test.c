/* A sample weighs as much as its period, in every format and in every sum. */
#include "tests/decoder/samples/sampled.h"

#define EXPORT "trace2prof export --symfs . "

static void begin(uint64_t fields)
{
	begin_process(x86_program());
	add_event(1, "cycles",
		  (struct perf_event_attr){.sample_type = PERF_SAMPLE_PERIOD | fields});
}

/* Nine light samples in `inner` have a tenth of the events, and one in `other` the rest. */
static void save_chains(void)
{
	begin(PERF_SAMPLE_CALLCHAIN);
	for (int i = 0; i < 9; i++)
		add_sample(USER, AT(inner), WORDS(100, 3, AT(inner), AT(o_back), AT(m_back)));
	add_sample(USER, AT(other), WORDS(8100, 2, AT(other), AT(m_back)));
	perf_save("perf.data");
}

TEST(profiles_for_people_count_events)
{
	save_chains();
	CHECK_TEXT(stacks_with(""), "main;other:8100 main;outer;inner:900");
	const char *page = flame_data(SHELL_OK(EXPORT "-f flamegraph -o -"));
	CHECK_TEXT(string_at(page, "weights.0.name"), "events");
	CHECK_TEXT(sorted_words(captures(values_at(page, "weights.0.own"), "\\d{2,}")), "8100 900");
	CHECK_CONTAINS(SHELL_OK(EXPORT "-o out && go tool pprof -top out"), " 8100 90.00% ");
	CHECK_CONTAINS(SHELL_OK("go tool pprof -top -sample_index=samples out"), " 9 90.00% ");
	const char *report = SHELL_OK("trace2prof report --symfs . --json");
	CHECK_TEXT(values_at(report, "unit total threads.0.count"), "\"events\" 9000 9000");
	CHECK_TEXT(rows_at(report, "functions", "name share inclusive_share"),
		   "\"other\" 0.9 0.9\n\"inner\" 0.1 0.1\n\"main\" 0.0 1.0\n\"outer\" 0.0 0.1\n");
	CHECK_CONTAINS(SHELL_OK("trace2prof report --symfs ."),
		       "In all: 9000 events of cycles in 10 samples\n");
}

TEST(a_sample_of_the_stacks_keeps_the_shares_of_events)
{
	begin(PERF_SAMPLE_CALLCHAIN);
	/* The bits of `i` spell the callers. Stacks whose root is `main` are three times as heavy.
	 */
	for (unsigned i = 0; i < 4096; i++) {
		uint64_t words[15] = {i & 1 ? 300 : 100, 13, AT(inner)};
		for (unsigned bit = 0; bit < 12; bit++)
			words[14 - bit] =
				i >> bit & 1 ? (bit ? AT(x_ret) : AT(m_back)) : AT(o_back);
		add_sample(USER, AT(inner), words, G_N_ELEMENTS(words));
	}
	perf_save("perf.data");
	const char *folded = SHELL_OK(EXPORT "--max-stacks 500 -f folded -o -");
	CU_ASSERT(count_matches(folded, "\n") < 4096);
	CHECK_EQUAL(sum_of_lines(folded), 819200);
	CU_ASSERT_DOUBLE_EQUAL(stacks_total(folded, "^main") / 819200.0, 0.75, 0.005);
}

TEST(addresses_for_compilers_count_samples_of_the_mean_period)
{
	save_chains();
	const char *expected = text("\n%x:1\n%x:9\n", (unsigned)AT(inner) - 0x400000,
				    (unsigned)AT(other) - 0x400000);
	CHECK_CONTAINS(SHELL_OK(EXPORT "-f ranges -o -"), expected);
	CHECK_CONTAINS(SHELL_OK(EXPORT "-f counts -o stored && " EXPORT "stored -f ranges -o -"),
		       expected);
}

static void add_branches(unsigned samples, uint64_t period, uint64_t last)
{
	while (samples--)
		add_sample(USER, last,
			   WORDS(period, 2, last, AT(o_call), 0, AT(m_call), AT(outer), 0));
}

#define WEIGHED "m_call>outer:10 outer-o_skip:1 o_skip>o_call:1 outer-o_again:9 o_again>o_call:9"

TEST(branch_stacks_are_weighed_within_a_recording)
{
	begin(PERF_SAMPLE_BRANCH_STACK);
	add_branches(9, 100, AT(o_skip));
	add_branches(1, 8100, AT(o_again));
	perf_save("perf.data");
	CHECK_COUNTS(WEIGHED);
	CHECK_EQUAL(statistic("dropped_branch_pairs"), 0);
}

TEST(recordings_and_counts_of_different_periods_are_weighed_in_a_sum)
{
	begin(PERF_SAMPLE_BRANCH_STACK);
	add_branches(9, 100, AT(o_skip));
	perf_save("often");
	begin(PERF_SAMPLE_BRANCH_STACK);
	add_branches(1, 8100, AT(o_again));
	perf_save("seldom");
	CHECK_COUNTS_WITH("often seldom", WEIGHED);
	SHELL_OK(EXPORT "often -f counts -o a && " EXPORT "seldom -f counts -o b && " EXPORT
			"a b -f counts -o sum");
	CHECK_COUNTS_WITH("b a", WEIGHED);
	CHECK_COUNTS_WITH("sum", WEIGHED);
	CHECK_TEXT(stacks_with("sum"), "outer:9000");
}
