/* Which flows make a whole trace. */
#include "tests/programs/app.h"

/* From the entry point to the system call. */
#define RUN "sync on start/100 " ROUND " E helper E E sys svc:after"

static void end_thread(int32_t tid)
{
	uint64_t ids = (uint64_t)100 << 32 | 100, tids = (uint64_t)tid << 32 | tid;
	perf_kernel_record(PERF_RECORD_EXIT, 0, (struct origin){100, tid, 0, 90},
			   WORDS(ids, tids, 90));
	perf_save("perf.data");
}

static bool is_whole(void)
{
	const char *counts = SHELL_OK("trace2prof export --symfs . --strict -f counts -o - | "
				      "protoc-c -I '%s' --decode trace2prof.Counts counts.proto",
				      source_path("proto"));
	return strstr(counts, "\nis_whole: true");
}

static bool is_whole_with(const char *packets)
{
	BEGIN_APP();
	etm_write(at(0, 20), packets);
	end_thread(100);
	return is_whole();
}

TEST(a_thread_is_traced_from_the_entry_point_to_its_exit)
{
	CU_ASSERT(is_whole_with(RUN));
	CU_ASSERT(!is_whole_with("sync on sys/100 svc:after"));
	CU_ASSERT(!is_whole_with("sync on start/100 " ROUND));
	BEGIN_APP();
	etm_write(at(0, 20), RUN);
	CU_ASSERT(!is_whole());
}

TEST(only_a_signal_may_move_it)
{
	CU_ASSERT(is_whole_with(RUN " on leaf irq:leave on after irq:last"));
	CU_ASSERT(!is_whole_with(RUN " on call E irq:leaf"));
	CU_ASSERT(!is_whole_with("sync on start/100 " ROUND " on leaf irq:leave"));
}

TEST(every_new_thread_is_traced)
{
	BEGIN_APP();
	perf_fork(at(0, 13), 100, 101);
	etm_write(at(0, 20), RUN);
	end_thread(100);
	end_thread(101);
	CU_ASSERT(!is_whole());
	etm_write(at(1, 30), "sync on after/101 irq:last");
	CU_ASSERT(is_whole());
}
