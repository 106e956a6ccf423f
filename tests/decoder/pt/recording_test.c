/* How a recording is set up: its header, its threads and its snapshots. */
#include "tests/decoder/pt/trace.h"

enum {
	RECORD_ATTR = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_AUXTRACE = 71,
	SWITCH_EVENT_ID = 99,
	TRACEPOINT = 316
};
enum {
	BY_TRACEPOINT = 1,
	BY_TASK = 2,
	BY_CPU = 3
};

static const struct origin thread = {100, 100, -1, 1};

/* Two programs at one address, so the counts show which thread the trace was given to. */
static struct perf_map short_program(void)
{
	return assemble("x86_64", "short", 0x401000, "a: nop; a_end: syscall");
}

static struct perf_map long_program(void)
{
	return assemble("x86_64", "long", 0x401000, "b: nop; nop; nop; b_end: syscall");
}

static void run_once(void)
{
	pt_enable("a");
	pt_disable(NULL);
}

static void start(struct origin origin, struct perf_map program)
{
	perf_exec(origin, program.path + 1);
	perf_mmap(origin, program);
}

static void save_one_run(void)
{
	start(thread, short_program());
	pt_psb(0, 5);
	run_once();
	pt_flush(thread, 0);
	perf_save("perf.data");
}

static const char *refusal(void)
{
	struct result result = shell("trace2prof export --symfs . -o out");
	CHECK_EQUAL(result.status, 1);
	return result.err;
}

TEST(every_length_of_the_header_is_read)
{
	for (size_t words = 1; words <= PT_INFO_WORDS + 2; words++) {
		pt_begin((struct pt_setup){.config = PT_CONFIG_TSC, .words = words});
		save_one_run();
		if (words < 10)
			CHECK_CONTAINS(refusal(), "header is too short");
		else
			CHECK_COUNTS("a-a_end:1");
	}
}

static const char *refusal_of_filter(const char *filter, uint64_t length, size_t words)
{
	pt_begin((struct pt_setup){0});
	GArray *info = pt_info_words((struct pt_setup){.filter = filter, .words = words});
	g_array_index(info, uint64_t, PT_INFO_WORDS - 1) = length;
	perf_trace_info(1, (const uint64_t *)info->data, info->len);
	save_one_run();
	return refusal();
}

TEST(a_bad_filter_string_is_refused_by_name)
{
	const char *filter = "filter 0x1/0x2@/";
	CHECK_CONTAINS(refusal_of_filter(filter, UINT64_MAX, 0), "filter string has a bad length");
	CHECK_CONTAINS(refusal_of_filter(filter, 20, 0), "filter string has a bad length");
	CHECK_CONTAINS(refusal_of_filter(filter, 16, PT_INFO_WORDS),
		       "filter string has a bad length");
	CHECK_CONTAINS(refusal_of_filter(filter, 10, 0), "filter string has no terminator");
	CHECK_CONTAINS(refusal_of_filter(filter, 16, PT_INFO_WORDS + 2), "has no terminator");
	CHECK_CONTAINS(refusal_of_filter("filter 1/2, flter 3", 19, 0),
		       "cannot be read from \"flter 3\"");
}

TEST(a_trace_without_branches_is_refused)
{
	pt_begin((struct pt_setup){.config = 1});
	save_one_run();
	CHECK_CONTAINS(refusal(), "without branches");
}

static void add_switch_event(uint64_t mode)
{
	struct {
		struct perf_event_attr attr;
		uint64_t id;
	} event = {{.type = mode == BY_TRACEPOINT ? PERF_TYPE_TRACEPOINT : PERF_TYPE_SOFTWARE,
		    .size = sizeof(event.attr),
		    .config = TRACEPOINT,
		    .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
				   PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW,
		    .sample_id_all = true,
		    .context_switch = mode != BY_TRACEPOINT},
		   SWITCH_EVENT_ID};
	uint64_t words[sizeof(event) / 8];
	perf_user_record(RECORD_ATTR, memcpy(words, &event, sizeof(words)), G_N_ELEMENTS(words));

	/* The payload of the first record is the whole second one. */
	char format[128] =
		"name: sched_switch\nID: 316\nformat:\n\tfield:pid_t next_pid;\toffset:4;";
	uint64_t format_words[sizeof(format) / 8];
	perf_user_record(RECORD_TRACING_DATA, WORDS(8 + sizeof(format)));
	perf_user_record(0, memcpy(format_words, format, sizeof(format)),
			 G_N_ELEMENTS(format_words));
}

static void add_switch(uint64_t mode, uint64_t time, int32_t from, uint64_t to)
{
	struct origin out = {from, from, 1, time}, in = {to, to, 1, time + 10};
	if (mode == BY_TRACEPOINT) {
		perf_user_record(PERF_RECORD_SAMPLE, WORDS(SWITCH_EVENT_ID, time, 1, 1, 12, to));
	} else if (mode == BY_CPU) {
		perf_kernel_record(PERF_RECORD_SWITCH_CPU_WIDE, PERF_RECORD_MISC_SWITCH_OUT, out,
				   WORDS(to << 32 | to));
	} else {
		perf_kernel_record(PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT, out, NULL, 0);
		perf_kernel_record(PERF_RECORD_SWITCH, 0, in, NULL, 0);
	}
}

/* Thread 1 runs once, at time 1000. Thread 2 is switched in at `time`. */
static void begin_two_threads(struct pt_setup setup, uint64_t time)
{
	setup.config = PT_CONFIG_TSC;
	pt_begin(setup);
	add_switch_event(setup.switch_mode);
	start((struct origin){1, 1, 1, 10}, short_program());
	start((struct origin){2, 2, 1, 20}, long_program());
	add_switch(setup.switch_mode, time, 1, 2);
	add_switch(setup.switch_mode, 500, 0, 1);
	pt_psb(0, 1000);
	run_once();
}

static void save_per_cpu(void)
{
	pt_flush((struct origin){2, 2, 1, 1000000}, 0);
	perf_save("perf.data");
}

TEST(each_kind_of_switch_record_gives_the_thread)
{
	for (uint64_t mode = BY_TRACEPOINT; mode <= BY_CPU; mode++) {
		begin_two_threads((struct pt_setup){.switch_mode = mode}, 2000);
		pt_tsc(2100);
		run_once();
		run_once();
		save_per_cpu();
		CHECK_COUNTS("a-a_end:1 b-b_end:2");
	}
}

TEST(mtc_packets_carry_the_time_across_their_wrap)
{
	const uint64_t period = PT_TSC_PER_CRYSTAL << PT_MTC_SHIFT;
	begin_two_threads((struct pt_setup){.switch_mode = BY_CPU}, 300 * period + 1);
	for (uint64_t tick = 2; tick <= 301; tick++) {
		pt_mtc(tick * period);
		if (tick >= 299)
			run_once();
	}
	save_per_cpu();
	CHECK_COUNTS("a-a_end:3 b-b_end:1");
}

TEST(both_engines_choose_the_thread_by_the_time_at_which_tracing_starts)
{
	begin_two_threads((struct pt_setup){.switch_mode = BY_CPU}, 2000);
	pt_enable("a");
	pt_mtc(2400);
	pt_disable(NULL);
	run_once();
	save_per_cpu();
	CHECK_COUNTS("a-a_end:2 b-b_end:1");
}

TEST(kernel_code_after_a_switch_is_the_next_thread_s)
{
	begin_two_threads((struct pt_setup){.switch_mode = BY_CPU}, 2000);
	perf_mmap((struct origin){-1, 0, 0, 0},
		  assemble("x86_64", "kernel", 0xffffffff81001000, "busy: jne busy"));
	pt_enable("busy");
	pt_tnt("TT");
	pt_mtc(1600);
	pt_tnt("T");
	pt_mtc(2400);
	pt_tnt("TTTTT");
	save_per_cpu();
	CHECK_COUNTS_WITH("--tid 1", "a-a_end:1 busy-busy:3 busy>busy:3");
	CHECK_COUNTS_WITH("--tid 2", "busy-busy:5 busy>busy:5");
}

TEST(the_first_thread_on_a_cpu_is_known_by_its_going_out)
{
	for (uint64_t mode = BY_TASK; mode <= BY_CPU; mode++) {
		pt_begin((struct pt_setup){.config = PT_CONFIG_TSC, .switch_mode = mode});
		add_switch_event(mode);
		start((struct origin){1, 1, 1, 10}, short_program());
		start((struct origin){2, 2, 1, 20}, long_program());
		add_switch(mode, 2000, 1, 2);
		pt_psb(0, 1000);
		run_once();
		save_per_cpu();
		CHECK_COUNTS("a-a_end:1");
	}
}

/* The core runs at 4 GHz, and the TSC at 1 GHz unless the header says otherwise. */
static void save_cycles(struct pt_setup setup)
{
	setup.switch_mode = BY_CPU;
	begin_two_threads(setup, 2000);
	for (int i = 0; i < 5; i++) {
		pt_put((struct pt_packet){ppt_cyc, .payload.cyc.value = 1200});
		run_once();
	}
	save_per_cpu();
}

TEST(cycles_count_by_the_recorded_ratio_or_else_the_derived_one)
{
	save_cycles((struct pt_setup){.nominal_ratio = 20});
	CHECK_COUNTS("a-a_end:2 b-b_end:4");
	save_cycles((struct pt_setup){.nominal_ratio = 0});
	CHECK_COUNTS("a-a_end:4 b-b_end:2");
	save_cycles((struct pt_setup){.nominal_ratio = 20, .words = 15});
	CHECK_COUNTS("a-a_end:4 b-b_end:2");
}

TEST(missing_switch_events_are_named)
{
	for (uint64_t mode = BY_TRACEPOINT; mode <= BY_CPU; mode++) {
		for (int has_event = 0; has_event < 2; has_event++) {
			pt_begin((struct pt_setup){.config = PT_CONFIG_TSC, .switch_mode = mode});
			if (has_event)
				add_switch_event(mode);
			pt_psb(0, 1000);
			save_per_cpu();
			CHECK_CONTAINS(refusal(), mode == BY_TRACEPOINT
							  ? "lacks the sched_switch samples"
							  : "lacks the context switch events");
		}
	}
}

TEST(without_time_the_aux_records_give_the_thread)
{
	pt_begin((struct pt_setup){0});
	start((struct origin){1, 1, 1, 10}, short_program());
	start((struct origin){2, 2, 1, 20}, long_program());
	for (int32_t i = 0; i < 3; i++) {
		pt_psb(0, 0);
		run_once();
		pt_flush((struct origin){1 + i % 2, 1 + i % 2, 1, 100 + i}, 0);
	}
	perf_save("perf.data");
	CHECK_COUNTS("a-a_end:2 b-b_end:1");
}

TEST(an_exec_inside_a_payload_changes_the_program)
{
	for (int is_timed = 0; is_timed < 2; is_timed++) {
		pt_begin((struct pt_setup){.config = is_timed * PT_CONFIG_TSC,
					   .lacks_time = !is_timed});
		start(thread, short_program());
		start((struct origin){100, 100, -1, 2000}, long_program());
		pt_psb(0, is_timed * 1000);
		run_once();
		if (is_timed)
			pt_tsc(2100);
		run_once();
		pt_flush((struct origin){100, 100, -1, 3000}, 0);
		perf_save("perf.data");
		CHECK_COUNTS("a-a_end:1 b-b_end:1");
	}
}

TEST(a_position_that_runs_backwards_gives_no_payload_its_size)
{
	pt_begin((struct pt_setup){0});
	/* Four bytes at position 1. The rest of the second record reads as one of 12 bytes. */
	perf_user_record(RECORD_AUXTRACE, WORDS(4, 1, 0, (uint64_t)thread.tid << 32, UINT32_MAX));
	perf_user_record(0, WORDS(12 << 16));
	save_one_run();
	CHECK_CONTAINS(SHELL_OK("ulimit -t 20; trace2prof export --symfs . -f ranges -o - --stats "
				"stats.json"),
		       ":1\n");
	CU_ASSERT(statistic("trace_bytes") < 100);
}

/* Four parts of ten runs, each behind a PSB. Returns the trace. */
static GByteArray *begin_snapshots(size_t psbs[5])
{
	pt_begin((struct pt_setup){.config = PT_CONFIG_TSC, .is_snapshot = true});
	start(thread, short_program());
	for (size_t i = 0; i < 40; i++) {
		if (i % 10 == 0) {
			psbs[i / 10] = pt_bytes()->len;
			pt_psb(0, 1000 + 100 * i);
		}
		pt_tsc(1001 + 100 * i);
		run_once();
	}
	psbs[4] = pt_bytes()->len;
	return pt_bytes();
}

/* Its position in the ring says nothing of its place in the trace. */
static void add_snapshot(const GByteArray *trace, size_t from, size_t to)
{
	perf_payload(thread, 4096, trace->data + from, to - from);
}

TEST(overlap_between_snapshots_counts_once_wherever_it_ends)
{
	size_t psbs[5];
	for (size_t shift = 0; shift < 24; shift += 3) {
		const GByteArray *trace = begin_snapshots(psbs);
		add_snapshot(trace, 0, psbs[1] + 60 + shift);
		add_snapshot(trace, psbs[1] - 9, psbs[2] + 120 + shift);
		add_snapshot(trace, psbs[2] + 50, psbs[4]);
		perf_save("perf.data");
		CHECK_COUNTS("a-a_end:40");
	}
}

TEST(after_a_wholly_repeated_snapshot_the_next_meets_the_last_useful_one)
{
	size_t psbs[5];
	const GByteArray *trace = begin_snapshots(psbs);
	add_snapshot(trace, 0, psbs[3]);
	add_snapshot(trace, 0, psbs[3]);
	add_snapshot(trace, 5, psbs[2] - 20);
	add_snapshot(trace, psbs[2], psbs[4]);
	perf_save("perf.data");
	CHECK_COUNTS("a-a_end:40");
}

TEST(a_snapshot_can_reach_further_back_than_the_one_before)
{
	size_t psbs[5];
	const GByteArray *trace = begin_snapshots(psbs);
	add_snapshot(trace, 0, psbs[2] + 60);
	add_snapshot(trace, psbs[2] - 5, psbs[3] + 60);
	add_snapshot(trace, psbs[1], psbs[4]);
	perf_save("perf.data");
	CHECK_COUNTS("a-a_end:40");
}

/* Comparing from every place at which these could overlap would take minutes. */
TEST(snapshots_of_nearly_one_byte_repeated_are_compared_in_one_pass)
{
	size_t psbs[5];
	GByteArray *trace = begin_snapshots(psbs);
	size_t size = 4 << 20;
	memset(g_byte_array_set_size(trace, psbs[4] + size)->data + psbs[4], 0, size);
	pt_tsc(9000);
	add_snapshot(trace, 0, trace->len);
	pt_psb(0, 9100);
	run_once();
	memset(trace->data + psbs[4] + size, 0, 8);
	add_snapshot(trace, psbs[4], trace->len);
	perf_save("perf.data");
	CHECK_CONTAINS(SHELL_OK("ulimit -t 60; trace2prof export --symfs . -f ranges -o -"),
		       ":41\n");
}

TEST(a_snapshot_without_time_can_precede_its_mappings)
{
	pt_begin((struct pt_setup){.is_snapshot = true, .lacks_time = true});
	struct perf_map program = short_program();
	perf_rename(thread, "perf-exec");
	pt_psb(0, 0);
	run_once();
	add_snapshot(pt_bytes(), 0, pt_bytes()->len);
	start(thread, program);
	perf_save("perf.data");
	CHECK_COUNTS("a-a_end:1");
}

TEST(snapshots_that_do_not_overlap_leave_a_gap)
{
	size_t psbs[5];
	const GByteArray *trace = begin_snapshots(psbs);
	add_snapshot(trace, 0, psbs[1]);
	add_snapshot(trace, psbs[3] - 50, psbs[4]);
	perf_save("perf.data");
	CHECK_COUNTS("a-a_end:20");
	CHECK_EQUAL(statistic("errors"), 0);
}
