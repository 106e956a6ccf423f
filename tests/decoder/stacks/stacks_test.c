/* Call stacks, rebuilt from CoreSight trace. Counts are instructions. */
#include "tests/programs/app.h"

/* Up to the start of `inner`, through `middle`, and what that counts. */
#define DESCENT "sync on outer/100 EE "
#define DESCENT_STACKS "outer:1 outer;middle:1 "

static void begin_nest(struct etm_setup setup)
{
	etm_begin(setup);
	perf_exec(at(0, 1), "nest");
	perf_mmap(at(0, 2), assemble("aarch64", "nest", PROGRAM_ADDRESS,
				     "function outer; bl middle\n"
				     "in_outer: nop\n"
				     "landing: b outer\n"
				     "end outer\n"
				     "function middle; bl inner\n"
				     "in_middle: ret\n"
				     "end middle\n"
				     "function inner; cbz x0, escape\n"
				     "outward: blr x1\n"
				     "in_inner: ret\n"
				     "escape: br x2\n"
				     "end inner\n"
				     "function handler; nop\n"
				     "handled: ret\n"
				     "end handler\n"
				     "function restorer; svc 0\n"
				     "end restorer\n"
				     "beyond: nop"));
	perf_mmap(at(0, 3), library());
}

static void record_nest(const char *packets)
{
	begin_nest((struct etm_setup){0});
	etm_write(at(0, 90), packets);
}

TEST(returns_undo_calls)
{
	record_nest(DESCENT "NE handler E in_inner E in_middle E in_outer E");
	CHECK_STACKS("outer:3 outer;middle:2 outer;middle;inner:3 outer;middle;inner;handler:2");
}

TEST(a_tail_call_takes_the_place_of_its_caller)
{
	record_nest(DESCENT "EE handler E in_middle E");
	CHECK_STACKS("outer:1 outer;middle:2 outer;middle;inner:2 outer;middle;handler:2");
}

TEST(a_thrown_exception_unwinds_to_its_landing_pad)
{
	record_nest(DESCENT "EE landing EE irq:middle");
	CHECK_STACKS("outer:3 outer;middle:1 outer;middle;inner:2");
}

TEST(a_longjmp_returns_to_an_outer_frame)
{
	record_nest(DESCENT "NE handler E landing E");
	CHECK_STACKS("outer:2 outer;middle:1 outer;middle;inner:2 outer;middle;inner;handler:2");
}

TEST(a_signal_handler_runs_above_the_code_that_it_interrupts)
{
	record_nest(DESCENT
		    "N irq:outward on handler E restorer svc:beyond on outward E handler E");
	CHECK_STACKS(DESCENT_STACKS "outer;middle;inner:2 outer;middle;inner;handler:4 "
				    "outer;middle;inner;restorer:1");
}

TEST(the_stack_survives_a_call_out_of_the_filter)
{
	record_nest(DESCENT "NE on in_inner E in_middle E");
	CHECK_STACKS("outer:1 outer;middle:2 outer;middle;inner:3");
}

TEST(a_callback_from_unreadable_code_hangs_under_a_gap)
{
	record_nest(DESCENT "NE helper NE handler E helped E in_inner E");
	SHELL_OK("rm library");
	CHECK_STACKS(DESCENT_STACKS "outer;middle;inner:3 outer;middle;inner;[gap];handler:2");
}

TEST(the_stack_survives_the_kernel)
{
	record_nest(DESCENT "irq:inner 0xffff800008010400/100/1 EN inner/100 N");
	CHECK_STACKS(DESCENT_STACKS "outer;middle;inner:1");
}

TEST(after_a_gap_the_returns_tell_the_callers)
{
	record_nest(DESCENT "N on in_middle E in_outer EE irq:middle");
	CHECK_STACKS(DESCENT_STACKS "outer;middle;inner:1 [gap];outer;middle:1 [gap];outer:3");
	CHECK_EQUAL(statistic("gaps"), 1);
}

TEST(an_overflow_is_a_gap_even_where_the_trace_resumes_in_place)
{
	record_nest(DESCENT "overflow sync on inner/100 N");
	CHECK_STACKS(DESCENT_STACKS "[gap];inner:1");
}

TEST(each_thread_has_its_own_stack)
{
	begin_nest((struct etm_setup){0});
	perf_fork(at(0, 10), 100, 101);
	etm_write(at(0, 90),
		  DESCENT "irq:inner on middle/101 E irq:inner on inner/100 N on inner/101 N");
	CHECK_STACKS(DESCENT_STACKS "outer;middle;inner:1 [gap];middle:1 [gap];middle;inner:1");
}

/* The thread goes from CPU 1 to CPU 0 and back, and each CPU has only one record. */
static void check_migration(const char *on_cpu_0, const char *on_cpu_1)
{
	begin_nest((struct etm_setup){.config = CONFIG_TIMESTAMPS});
	etm_write(at(0, 80), on_cpu_0);
	etm_write(at(1, 90), on_cpu_1);
	CHECK_STACKS(DESCENT_STACKS "outer;middle;inner:1");
	CHECK_EQUAL(statistic("gaps"), 0);
}

TEST(timestamps_carry_the_stack_from_cpu_to_cpu)
{
	check_migration("sync on middle/100 time:0x1020 E irq:inner",
			"sync on outer/100 time:0x1010 E irq:middle on inner time:0x1030 N");
}

TEST(timestamps_that_follow_their_windows_carry_it_too)
{
	check_migration(
		"sync on middle/100 E irq:inner time:0x1020",
		"sync on outer/100 E irq:middle time:0x1010 on inner N irq:outward time:0x1030");
}

TEST(without_timestamps_the_records_carry_it)
{
	begin_nest((struct etm_setup){0});
	etm_write(at(0, 30), "sync on middle/100 E irq:inner");
	etm_write(at(1, 20), "sync on outer/100 E irq:middle");
	etm_write(at(1, 40), "sync on inner/100 N");
	CHECK_STACKS(DESCENT_STACKS "outer;middle;inner:1");
}

TEST(callers_are_recovered_from_returns_beyond_an_interrupt)
{
	record_nest(
		"sync on handler/100 irq:handled on handled E in_inner E in_middle irq:in_middle "
		"on in_middle E in_outer irq:landing");
	CHECK_STACKS("[gap];outer;middle;inner;handler:2 [gap];outer;middle;inner:1 "
		     "[gap];outer;middle:1 [gap];outer:1");
}

TEST(no_caller_is_recovered_from_a_later_window)
{
	record_nest("sync on handler/100 irq:handled on in_inner E in_middle irq:in_middle");
	CHECK_STACKS("[gap];handler:1 [gap];middle;inner:1");
}

TEST(a_return_to_where_no_call_was_tells_no_caller)
{
	record_nest("sync on handler/100 E landing E irq:outer");
	CHECK_STACKS("[gap];handler:2 [gap];outer:1");
}

TEST(a_signal_is_told_from_a_gap_after_an_overflow_too)
{
	record_nest(DESCENT "overflow sync on inner/100 N irq:outward on handler E restorer "
			    "svc:beyond on outward irq:outward");
	CHECK_STACKS(DESCENT_STACKS "[gap];inner:1 [gap];inner;handler:2 [gap];inner;restorer:1");
}

TEST(cycles_are_shared_among_the_instructions_that_they_cover)
{
	begin_nest((struct etm_setup){.config = CONFIG_CYCLES});
	/* The threshold is 16. The three formats add 1000, 4 and 2, and #0f does not know. */
	etm_write(at(0, 90), "sync on outer/100 #0f EE #0ee807 NE #0c04 handler E #12 in_inner E");
	for (int i = 0; i < 2; i++) {
		SHELL_OK("trace2prof export --symfs . --decoder %s -o out",
			 i ? "native" : "reference");
		const char *top = SHELL_OK("go tool pprof -top -sample_index cycles out");
		CHECK_TEXT(sorted_lines(captures(top, "^ *([1-9]\\d*) .*% +(\\w+)$")),
			   "18 handler\n20 inner\n508 middle\n508 outer\n");
	}
}

TEST(a_stray_cycle_count_adds_no_column)
{
	begin_nest((struct etm_setup){0});
	etm_write(at(0, 90), "sync on outer/100 EE #0ee807 NE");
	CHECK_LACKS(SHELL_OK("for engine in native reference; do trace2prof export --symfs . "
			     "--decoder $engine -o - | gunzip | strings; done"),
		    "cycles");
}

TEST(threads_keep_their_totals_and_folded_stacks_need_no_room_for_them)
{
	BEGIN_APP();
	g_autoptr(GString) all = g_string_new("sync");
	for (int tid = 1001; tid <= 1300; tid++) {
		perf_fork(at(0, 14), 100, tid);
		g_string_append_printf(all, " on start/%d EE loop E", tid);
	}
	etm_write(at(0, 20), all->str);
	const char *counts =
		rows_at(SHELL_OK("trace2prof report --symfs . --json"), "threads", "count");
	CHECK_EQUAL(count_matches(counts, "\n"), 300);
	CHECK_TEXT(distinct_lines(counts), "5\n");
	struct result folded = shell("trace2prof export --symfs . --max-stacks 2 -f folded -o -");
	CHECK_TEXT(folded.out, "start 900\nstart;leaf 600\n");
	CHECK_LACKS(folded.err, "sample");
}
