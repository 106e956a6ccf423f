/* Ranges and branches from the stacks of LBR, BRBE and perf inject. */
#include "tests/decoder/samples/sampled.h"

#define BRANCH(from, to) AT(from), AT(to), 0

static void begin(uint64_t filter)
{
	begin_process(x86_program());
	add_event(1, "cycles:u",
		  (struct perf_event_attr){.sample_type = PERF_SAMPLE_BRANCH_STACK,
					   .branch_sample_type = filter});
}

static void add_loop(void)
{
	add_sample(USER, AT(i_ret),
		   WORDS(4, BRANCH(o_call, inner), BRANCH(o_again, o_loop), BRANCH(o_again, o_loop),
			 BRANCH(m_call, outer)));
}

#define LOOP "outer-o_again:2 outer-o_call:1 m_call>outer:1 o_again>outer:2 o_call>inner:1"

/* Where two labels share an address, the later in the alphabet names it. */
TEST(equal_neighbours_are_turns_of_a_loop_and_ranges_span_untaken_branches)
{
	begin(PERF_SAMPLE_BRANCH_ANY);
	add_loop();
	add_sample(USER, AT(other), WORDS(0));
	perf_save("perf.data");
	CHECK_TEXT(CHECK_COUNTS(LOOP), "");
	CHECK_EQUAL(statistic("samples"), 2);
	CHECK_EQUAL(statistic("dropped_branch_pairs"), 0);
}

TEST(a_repeated_newest_entry_counts_once_unless_it_is_a_loop)
{
	begin(PERF_SAMPLE_BRANCH_ANY);
	add_sample(USER, AT(inner),
		   WORDS(3, BRANCH(o_call, inner), BRANCH(o_call, inner), BRANCH(m_call, outer)));
	add_sample(USER, AT(m_back), WORDS(2, BRANCH(x_ret, m_back), BRANCH(x_ret, m_back)));
	add_sample(USER, AT(outer), WORDS(2, BRANCH(o_again, o_loop), BRANCH(o_again, o_loop)));
	perf_save("perf.data");
	CHECK_COUNTS("m_call>outer:1 outer-o_call:1 o_call>inner:1 x_ret>m_back:1 "
		     "o_again>outer:2 outer-o_again:1");
	CHECK_EQUAL(statistic("dropped_branch_pairs"), 0);
}

TEST(a_branch_that_is_listed_as_not_taken_lies_within_a_range)
{
	const uint64_t not_taken = UINT64_C(1) << 33;
	begin(PERF_SAMPLE_BRANCH_ANY);
	add_sample(USER, AT(inner),
		   WORDS(3, BRANCH(o_call, inner), AT(o_again), AT(o_call), not_taken,
			 BRANCH(m_call, outer)));
	perf_save("perf.data");
	CHECK_COUNTS("m_call>outer:1 outer-o_call:1 o_call>inner:1");
}

TEST(ranges_need_no_binary)
{
	begin(PERF_SAMPLE_BRANCH_ANY);
	add_loop();
	perf_save("perf.data");
	SHELL_OK("rm program");
	CHECK_TEXT(CHECK_COUNTS(LOOP), "");
}

TEST(pairs_that_bound_no_range_are_dropped_and_counted)
{
	begin(PERF_SAMPLE_BRANCH_ANY);
	perf_mmap(start, assemble("x86_64", "library", 0x501000, "function far; f_ret: ret"));
	add_sample(USER, AT(main), WORDS(3, BRANCH(m_call, outer), 0, 0, 0, 0, 0, 0));
	add_sample(USER, AT(main), WORDS(2, BRANCH(m_call, outer), BRANCH(i_ret, m_back)));
	add_sample(USER, AT(main), WORDS(2, BRANCH(f_ret, m_back), BRANCH(m_call, outer)));
	/* These two show only in the code: past a return, and to the middle of an instruction. */
	add_sample(USER, AT(main), WORDS(2, BRANCH(x_ret, m_back), BRANCH(o_call, inner)));
	add_sample(USER, AT(main), WORDS(2, AT(i_long) + 1, 0x1000, 0, BRANCH(o_call, inner)));
	add_sample(USER, AT(main), WORDS(2, BRANCH(x_ret, m_back), BRANCH(m_call, other)));
	perf_save("perf.data");
	CHECK_COUNTS_WITH("--strict", text("m_call>outer:3 i_ret>m_back:1 x_ret>m_back:2 "
					   "m_call>other:1 other-x_ret:1 "
					   "o_call>inner:2 program+%x>0:1",
					   (unsigned)(AT(i_long) + 1 - 0x400000)));
	CHECK_EQUAL(statistic("dropped_branch_pairs"), 6);
}

TEST(two_branches_to_one_target_keep_their_own_ranges)
{
	begin(PERF_SAMPLE_BRANCH_ANY);
	for (int i = 0; i < 3; i++)
		add_sample(USER, AT(main),
			   WORDS(2, i ? AT(o_again) : AT(o_skip), AT(o_call), 0,
				 BRANCH(m_call, outer)));
	perf_save("perf.data");
	CHECK_COUNTS("m_call>outer:3 outer-o_skip:1 o_skip>o_call:1 outer-o_again:2 "
		     "o_again>o_call:2");
}

TEST(a_hardware_index_and_wrong_paths_are_skipped)
{
	const uint64_t wrong_path = 1 << 24, expected_index[] = {PERF_SAMPLE_BRANCH_HW_INDEX, 0};
	for (size_t i = 0; i < G_N_ELEMENTS(expected_index); i++) {
		begin(expected_index[i]);
		add_sample(USER, AT(main),
			   WORDS(3, UINT64_MAX, BRANCH(o_call, inner), AT(o_skip), AT(other),
				 wrong_path, BRANCH(m_call, outer)));
		perf_save("perf.data");
		CHECK_COUNTS("m_call>outer:1 outer-o_call:1 o_call>inner:1");
	}
}

TEST(each_process_has_its_own_addresses)
{
	begin(PERF_SAMPLE_BRANCH_ANY);
	struct origin second = {200, 200, 1, 5};
	struct perf_map moved = x86_program();
	moved.start += 0x10000;
	perf_exec(second, "second");
	perf_mmap(second, moved);
	add_sample_by(second, 1, USER, 0, WORDS(1, AT(x_ret) + 0x10000, AT(m_back) + 0x10000, 0));
	add_loop();
	perf_save("perf.data");
	CHECK_COUNTS(LOOP " x_ret>m_back:1");
	CHECK_COUNTS_WITH("--comm program", LOOP);
	CHECK_COUNTS_WITH("--cpu 0", LOOP);
	CHECK_COUNTS_WITH("--pid 100", LOOP);
}

TEST(a_branch_history_is_no_call_stack)
{
	begin(PERF_SAMPLE_BRANCH_ANY);
	add_loop();
	perf_save("perf.data");
	CHECK_TEXT(stacks_with(""), "inner:1");
}

TEST(the_hardwares_call_stack_is_one_and_bounds_no_ranges)
{
	begin(PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK);
	add_sample(USER, AT(i_ret), WORDS(2, BRANCH(o_call, inner), BRANCH(m_call, outer)));
	perf_save("perf.data");
	CHECK_TEXT(stacks_with(""), "main;outer;inner:1");
	CHECK_CONTAINS(CHECK_COUNTS(""), "only some kinds of branch");
}

TEST(a_full_call_stack_of_the_hardware_starts_with_a_gap)
{
	begin(PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK);
	uint64_t words[1 + 3 * 32] = {32};
	for (size_t i = 0; i < 32; i++)
		words[1 + 3 * i] = AT(o_call);
	add_sample(USER, AT(i_ret), words, G_N_ELEMENTS(words));
	perf_save("perf.data");
	CHECK_CONTAINS(stacks_with(""), "[gap];outer;outer;");
}

TEST(a_stack_of_calls_alone_bounds_no_ranges)
{
	begin(PERF_SAMPLE_BRANCH_ANY_CALL);
	add_sample(USER, AT(i_ret), WORDS(2, BRANCH(o_call, inner), BRANCH(m_call, outer)));
	perf_save("perf.data");
	CHECK_TEXT(stacks_with(""), "inner:1");
	CHECK_CONTAINS(CHECK_COUNTS(""), "record with -b");
}

TEST(stacks_that_are_all_empty_are_explained)
{
	begin(PERF_SAMPLE_BRANCH_ANY);
	add_sample(USER, AT(i_ret), WORDS(0));
	perf_save("perf.data");
	struct result result = shell("trace2prof export --symfs . -f llvm -o out");
	CHECK_EQUAL(result.status, 1);
	CHECK_CONTAINS(result.err, "record without -b");
}

TEST(stored_counts_keep_both_the_ranges_and_the_samples)
{
	begin(PERF_SAMPLE_BRANCH_ANY);
	add_loop();
	perf_save("perf.data");
	CHECK_TEXT(shell("trace2prof export --symfs . -f counts -o stored").err, "");
	CHECK_COUNTS_WITH("stored", LOOP);
	CHECK_TEXT(stacks_with("stored"), "inner:1");
}
