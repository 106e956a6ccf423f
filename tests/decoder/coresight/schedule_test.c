/* Code that is replaced while the trace runs: each part must meet the mappings of its moment. */
#include "tests/programs/app.h"

#define TIMED .config = CONFIG_TIMESTAMPS, .has_kernel_clock = true

/* `app` runs up to its system call, and `other` from its start to its first taken branch. */
#define OLD_WINDOW ROUND " E sys svc:after "
#define OLD_COUNTS ROUNDS(1) "far-far:1 far>sys:1 sys-sys:1 "
#define NEW_WINDOWS "svc:rest on rest/100 E irq:rest "
#define NEW_COUNTS "begin-trap:1 rest-spin:1 spin>rest:1 "

static void exec_other(uint64_t time)
{
	perf_exec(at(1, time), "other");
	perf_mmap(at(1, time + 1), other());
}

static void check_exec_inside(struct etm_setup setup, const char *packets)
{
	begin_app(setup);
	exec_other(0x10050);
	etm_write(at(0, 0x10090), packets);
	CHECK_COUNTS(OLD_COUNTS NEW_COUNTS);
	CHECK_STACKS("start:4 start;leaf:2 start;start:1 begin:5");
	CHECK_EQUAL(statistic("errors"), 0);
}

TEST(an_exec_is_placed_by_abbreviated_timestamps_at_the_start_of_windows)
{
	check_exec_inside((struct etm_setup){TIMED}, "sync on start/100 time:0x10020 " OLD_WINDOW
						     "on begin/100 time:0x10060 " NEW_WINDOWS);
}

TEST(an_exec_is_placed_by_timestamps_that_precede_the_context)
{
	check_exec_inside((struct etm_setup){TIMED}, "sync time:0x10020 on start/100 " OLD_WINDOW
						     "on time:0x10060 begin/100 " NEW_WINDOWS);
}

TEST(an_exec_is_placed_by_timestamps_that_follow_their_windows)
{
	check_exec_inside((struct etm_setup){TIMED},
			  "sync on start/100 " OLD_WINDOW "time:0x10020 on begin " NEW_WINDOWS
			  "time:0x10060");
}

TEST(an_exec_is_placed_before_the_first_timestamp)
{
	check_exec_inside((struct etm_setup){TIMED}, "sync on start/100 " OLD_WINDOW
						     "on begin/100 " NEW_WINDOWS "time:0x10060");
}

TEST(an_exec_is_placed_after_the_last_timestamp)
{
	check_exec_inside((struct etm_setup){TIMED},
			  "sync on start/100 time:0x10020 " OLD_WINDOW "on begin/100 " NEW_WINDOWS);
}

TEST(an_exec_is_placed_without_timestamps_that_convert)
{
	const char *packets = "sync on start/100 " OLD_WINDOW "on begin/100 " NEW_WINDOWS;
	check_exec_inside((struct etm_setup){0}, packets);
	check_exec_inside((struct etm_setup){.per_thread = true, .layout.lacks_time = true},
			  packets);
	check_exec_inside((struct etm_setup){.config = CONFIG_TIMESTAMPS},
			  "sync on start/100 time:1 " OLD_WINDOW
			  "on begin/100 time:2 " NEW_WINDOWS);
}

TEST(a_program_that_execs_itself_is_a_new_task_from_its_entry_point)
{
	BEGIN_APP();
	perf_exec(at(0, 50), "again");
	perf_mmap(at(0, 51), app());
	etm_write(at(0, 90), "sync on start/100 " OLD_WINDOW "on start/100 E irq:leaf");
	CHECK_STACKS("start:6 start;leaf:2 start;start:1");
}

static void check_only_earlier_code(struct etm_setup setup, const char *packets, const char *counts)
{
	begin_app(setup);
	exec_other(50);
	etm_write(at(1, 70), "sync on begin/100 time:60 " NEW_WINDOWS);
	etm_write(at(0, 90), packets);
	CHECK_COUNTS(text("%s " NEW_COUNTS, counts));
	CHECK_EQUAL(statistic("errors"), 0);
}

TEST(a_record_after_the_exec_may_hold_only_earlier_code)
{
	const char *interrupted = "sync on start/100 time:20 " ROUND " irq:far";
	check_only_earlier_code((struct etm_setup){TIMED}, interrupted, ROUNDS(1));
	check_only_earlier_code((struct etm_setup){.config = CONFIG_TIMESTAMPS}, interrupted,
				ROUNDS(1));
}

TEST(a_system_call_that_only_the_earlier_program_has_dates_its_window)
{
	check_only_earlier_code((struct etm_setup){.config = CONFIG_TIMESTAMPS},
				"sync on after/100 time:20 svc:after on sys svc:after",
				"sys-sys:1");
}

TEST(an_exec_leaves_other_processes_in_the_stream_alone)
{
	BEGIN_APP();
	perf_fork(at(0, 20), 200, 200);
	exec_other(50);
	etm_write(at(0, 90), "sync on start/200 " ROUND " on start/100 " OLD_WINDOW
			     "on begin/100 " NEW_WINDOWS "on start/200 " ROUND);
	CHECK_COUNTS(ROUNDS(3) "far-far:1 far>sys:1 sys-sys:1 " NEW_COUNTS);
}

static void check_swapped_library(struct etm_setup setup, const char *packets)
{
	begin_app(setup);
	perf_mmap(at(0, 40), plugin());
	perf_mmap(at(0, 60), library());
	etm_write(at(0, 90), packets);
	CHECK_COUNTS("far-far:3 far>0:3 sys-sys:3 helper-helper:2 helper>helped:2 helped-helped:2 "
		     "helped>0:2 plug-unplug:1 unplug>0:1");
	CHECK_EQUAL(statistic("errors"), 0);
}

TEST(libraries_may_take_turns_at_one_address)
{
	const char *packets = "sync on far/100 time:30 E helper EE sys svc:after "
			      "on far time:50 E plug E sys svc:after "
			      "on far time:70 E helper EE sys svc:after";
	check_swapped_library((struct etm_setup){TIMED}, packets);
	check_swapped_library((struct etm_setup){.config = CONFIG_TIMESTAMPS}, packets);
}

TEST(timestamps_decide_where_the_trace_fits_both_libraries)
{
	BEGIN_APP(TIMED);
	perf_mmap(at(0, 40), plugin());
	etm_write(at(0, 90), "sync on helper/100 time:30 E on plug time:50 E");
	CHECK_COUNTS("helper-helper:1 helper>helped:1 plug-unplug:1 unplug>0:1");
}

TEST(a_library_may_be_mapped_after_the_record_has_begun)
{
	etm_begin((struct etm_setup){TIMED});
	perf_mmap(at(0, 10), app());
	perf_mmap(at(0, 40), plugin());
	etm_write(at(0, 90), "sync on sys/100 time:20 svc:after on far E plug E");
	CHECK_COUNTS("sys-sys:1 far-far:1 far>0:1 plug-unplug:1 unplug>0:1");
}

TEST(a_thread_id_may_be_reused_within_one_record)
{
	BEGIN_APP(TIMED);
	perf_fork(at(0, 20), 200, 200);
	exec_other(40);
	perf_fork(at(0, 50), 200, 200);
	etm_write(at(0, 45), "sync on begin/100 time:43 svc:rest");
	etm_write(at(1, 44), "sync on start/200 time:43 " ROUND);
	etm_write(at(1, 90), "sync on start/200 time:46 " ROUND " on rest/200 time:60 E");
	CHECK_COUNTS(ROUNDS(2) NEW_COUNTS);
}

TEST(side_band_counts_by_its_time_and_not_its_place)
{
	struct perf_map old = app(), new = other();
	etm_begin((struct etm_setup){0});
	etm_write(at(1, 70), "sync on begin/100 " NEW_WINDOWS);
	perf_mmap(at(1, 51), new);
	perf_exec(at(1, 50), "other");
	etm_write(at(0, 30), "sync on start/100 " OLD_WINDOW);
	perf_mmap(at(0, 11), old);
	perf_exec(at(0, 10), "app");
	perf_save("perf.data");
	CHECK_COUNTS(OLD_COUNTS NEW_COUNTS);
}
