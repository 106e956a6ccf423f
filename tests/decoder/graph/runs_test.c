/* Trace that repeats itself is taken in whole windows, which must change no count. */
#include "tests/programs/app.h"

static const char *repeated(const char *words, unsigned count)
{
	g_autoptr(GString) all = g_string_new("");
	while (count--)
		g_string_append(all, words);
	return text("%s", all->str);
}

#define LOOPS(n)                                                                               \
	"start-call:" #n " call>leaf:" #n " leaf-leave:" #n " leave>loop:" #n " loop-loop:" #n \
	" loop>start:" #n " "

TEST(a_long_repetition_is_exact)
{
	BEGIN_APP();
	etm_write(at(0, 20), text("sync on start/100 %s", repeated("EE loop E ", 3000)));
	CHECK_COUNTS(LOOPS(3000));
	CHECK_STACKS("start:9000 start;leaf:6000");
}

TEST(the_same_bytes_in_another_process_follow_its_own_code)
{
	BEGIN_APP();
	struct origin second = {200, 200, 0, 13};
	perf_exec(second, "twin");
	perf_mmap(second, assemble("aarch64", "twin", PROGRAM_ADDRESS,
				   "twin_start: b twin_leave\n"
				   "nop\n"
				   "twin_loop: cbnz x0, twin_start\n"
				   "twin_leave: br x1"));
	const char *loops = repeated("EE loop E ", 500);
	etm_write(at(0, 20), text("sync on start/100 %s on start/200 %s", loops, loops));
	CHECK_COUNTS(LOOPS(500) "twin_start-twin_start:500 twin_start>twin_leave:500 "
				"twin_leave-twin_leave:500 twin_leave>twin_loop:500 "
				"twin_loop-twin_loop:500 twin_loop>twin_start:500");
}

TEST(a_chunk_that_the_native_engine_gives_up_counts_once)
{
	BEGIN_APP();
	/* The last packet is a context of AArch32 code. */
	etm_write(at(0, 20), text("sync on start/100 %s #8100", repeated("EE loop E ", 3000)));
	CHECK_CONTAINS(shell("trace2prof export --symfs . --decoder native -f ranges -o -").err,
		       "AArch32");
	CHECK_TEXT(spell_ranges(SHELL_OK("trace2prof export --symfs . -f ranges -o -")),
		   sorted_words(LOOPS(3000)));
}
