/* Random programs run at random, and the decoder must count what they did. Seeds are fixed. */
#include "tests/decoder/coresight/random_run.h"

TEST(every_mode_gives_the_executed_counts)
{
	random_begin(1);
	for (int number = 0; number < MIXED_MODES; number++) {
		int mode = mixed_mode(number);
		if (mode & MODE_ETE && !(mode & MODE_RETURN_STACK))
			mode |= MODE_SOURCE_ADDRESSES;
		random_record(mode, (struct damage){0});
		CHECK_TEXT(CHECK_COUNTS(true_counts()), "");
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
