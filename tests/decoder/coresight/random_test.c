/* Random programs run at random, and the decoder must count what they did. Seeds are fixed. */
#include "tests/decoder/coresight/random_run.h"

static int record_in_mode(int number)
{
	int mode = mixed_mode(number);
	if (mode & MODE_ETE && !(mode & MODE_RETURN_STACK))
		mode |= MODE_SOURCE_ADDRESSES;
	random_record(mode, (struct damage){0});
	return mode;
}

TEST(every_mode_gives_the_executed_counts)
{
	random_begin(1);
	for (int number = 0; number < MIXED_MODES; number++) {
		record_in_mode(number);
		CHECK_TEXT(CHECK_COUNTS_WITH(number % 3 ? "-j 2" : "-j 1", true_counts()), "");
	}
}

TEST(each_thread_has_its_branches_in_the_order_of_execution)
{
	random_begin(2);
	for (int number = 0; number < MIXED_MODES; number += 3) {
		int mode = record_in_mode(number);
		/* Within one record of a shared sink, only timestamps can order two CPUs. */
		bool has_order = mode & MODE_TIMESTAMPS || !(mode & MODE_SHARED_SINK);
		for (int32_t pid = FIRST_PID; pid < FIRST_PID + PROCESSES; pid++) {
			const char *found = taken_branches(pid), *ran = true_branches(pid);
			CHECK_TEXT(has_order ? found : sorted_lines(found),
				   has_order ? ran : sorted_lines(ran));
		}
	}
}

TEST(stacks_do_not_depend_on_the_engine_or_the_workers)
{
	random_begin(3);
	for (int number = 0; number < MIXED_MODES; number += 5) {
		record_in_mode(number);
		SHELL_OK("trace2prof export --symfs . --decoder native -j 1 -o one --stats "
			 "stats.json");
		CHECK_EQUAL(pprof_total("one"), statistic("instructions"));
		SHELL_OK("trace2prof export --symfs . --decoder native -j 2 -o - | cmp - one");
		SHELL_OK("trace2prof export --symfs . --decoder reference -o - | cmp - one");
	}
}

static const char *export(const char *engine)
{
	return SHELL_OK("trace2prof export --symfs . -f ranges -o - --decoder %s", engine);
}

TEST(only_the_native_engine_takes_all_of_source_addresses_with_a_return_stack)
{
	random_begin(5);
	for (int number = 0; number < MIXED_MODES; number += 9) {
		random_record(mixed_mode(number) | MODE_ETE | MODE_SOURCE_ADDRESSES |
				      MODE_RETURN_STACK,
			      (struct damage){0});
		CHECK_TEXT(spell_ranges(export("native")), sorted_words(true_counts()));
		CHECK_EQUAL(judge_ranges(export("reference")).invented, 0);
	}
}
