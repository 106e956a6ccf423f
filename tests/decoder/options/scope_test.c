/* --pid, --tid, --comm and --cpu. */
#include "tests/programs/app.h"

/* Thread 100 makes a call on CPU 0 and returns on CPU 1. Thread 101 runs `after` on CPU 1. */
static void record_two_threads(void)
{
	BEGIN_APP();
	perf_fork(at(0, 13), 100, 101);
	etm_write(at(0, 20), "sync on start/100 E irq:leaf");
	etm_write(at(1, 30), "sync on leaf/100 E loop irq:loop on after/101 E irq:start");
}

static const char *folded(const char *options)
{
	return SHELL_OK("trace2prof export --symfs . %s -f folded -o -", options);
}

TEST(threads_are_selected_by_number_and_name)
{
	record_two_threads();
	CHECK_COUNTS_WITH("--tid 101", "after-last:1 last>start:1");
	CHECK_EQUAL(statistic("instructions"), 2);
	/* A new thread starts after a system call, so that frame is its root. */
	CHECK_TEXT(folded("--tid 101"), "start 2\n");
	CHECK_TEXT(folded("--pid 7,99-100 --comm sh,app"), folded(""));
}

TEST(a_stack_is_followed_over_the_cpus_that_are_left_out)
{
	record_two_threads();
	CHECK_COUNTS_WITH("--cpu 0", "start-call:1 call>leaf:1");
	CHECK_TEXT(folded("--cpu 1-3 --tid 100"), "start;leaf 2\n");
}

TEST(a_selection_of_nothing_says_so)
{
	record_two_threads();
	struct result result = shell("trace2prof export --symfs . --comm other -o out");
	CHECK_EQUAL(result.status, 1);
	CHECK_CONTAINS(result.err, "nothing that --pid, --tid, --comm and --cpu select");
}

TEST(a_list_that_is_none_is_wrong_usage)
{
	const char *lists[] = {"''", "1,", "3-1", "x", "1-2-3", "99999999999"};
	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
		struct result result = shell("trace2prof export --cpu %s -o out", lists[i]);
		CHECK_EQUAL(result.status, 2);
		CHECK_CONTAINS(result.err, "--cpu takes numbers");
	}
}
