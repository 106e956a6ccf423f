/* From AUX records and payloads to streams, threads and trace units. */
#include "tests/programs/app.h"

#define WINDOW "sync on start/100 " ROUND

static const struct bytes barrier = {
	(const uint8_t *)"\xff\xff\xff\x7f\xff\xff\xff\x7f\xff\xff\xff\x7f\xff\xff\xff\x7f", 16};

static void check_refusal(const char *reason)
{
	perf_save("perf.data");
	struct result result = shell("trace2prof export --symfs . -o out");
	CHECK_EQUAL(result.status, 1);
	CHECK_CONTAINS(result.err, reason);
}

TEST(buffers_and_timestamps_are_independent_choices)
{
	for (int mode = 0; mode < 8; mode++) {
		bool has_timestamps = mode & 1;
		BEGIN_APP(.config = has_timestamps ? CONFIG_TIMESTAMPS : 0, .per_thread = mode & 2,
			  .layout.lacks_time = mode & 4);
		etm_write(at(2, 20),
			  text("sync on start/100 %s E irq:leaf", has_timestamps ? "time:7" : ""));
		etm_write(at(0, 30),
			  text("sync on leaf/100 %s E loop N", has_timestamps ? "time:9" : ""));
		CHECK_COUNTS(ROUNDS(1));
		CHECK_EQUAL(statistic("gaps"), 0);
	}
}

TEST(a_thread_s_buffer_needs_no_cpu_in_its_records)
{
	BEGIN_APP(.per_thread = true, .layout = {.lacks_cpu = true, .lacks_time = true});
	etm_write(at(3, 0), WINDOW);
	etm_write(at(1, 0), WINDOW);
	CHECK_COUNTS(ROUNDS(2));
}

TEST(a_mix_of_thread_and_cpu_buffers_is_refused)
{
	BEGIN_APP();
	etm_write(at(0, 20), WINDOW);
	struct bytes bytes = etm_sink_bytes(0, WINDOW);
	perf_payload(at(-1, 30), 0, bytes.data, bytes.size);
	check_refusal("mixes per-thread and per-CPU");
}

TEST(a_second_thread_shares_the_mappings_of_its_process)
{
	for (int per_thread = 0; per_thread < 2; per_thread++) {
		BEGIN_APP(.per_thread = per_thread);
		struct origin second = {100, 101, 1, 30};
		perf_fork(at(0, 20), 100, 101);
		perf_rename(second, "worker");
		perf_mmap(second, plugin());
		second.time = 40;
		etm_write(second, "sync on leaf/101 E");
		etm_write(at(0, 50), "sync on plug/100 E");
		CHECK_STACKS("[gap];leaf:2 plug:2");
	}
}

TEST(a_forked_process_keeps_the_mappings_of_the_moment_of_the_fork)
{
	BEGIN_APP();
	perf_fork(at(0, 20), 200, 200);
	perf_mmap(at(0, 30), plugin());
	etm_write(at(1, 35), "sync on plug/100 E");
	etm_write(at(1, 40), "sync on helper/200 N context/100 plug E");
	CHECK_COUNTS("helper-helper:1 plug-unplug:2 unplug>0:2");
}

TEST(without_a_thread_in_the_trace_the_record_names_it)
{
	BEGIN_APP();
	/* A context of 64-bit user code, and nothing else. */
	etm_write(at(0, 20), "sync on #8130 start " ROUND);
	CHECK_COUNTS(ROUNDS(1));
}

TEST(a_kernel_that_writes_no_context_id_leaves_the_thread_to_the_record)
{
	BEGIN_APP();
	etm_write(at(0, 20), "sync on start/0 " ROUND);
	CHECK_COUNTS(ROUNDS(1));
}

TEST(a_shared_sink_interleaves_cpus_and_foreign_sources)
{
	for (size_t turn = 1; turn <= 3; turn++) {
		BEGIN_APP();
		struct stream streams[] = {
			{trace_id_of(1), etm_packets(WINDOW)},
			{0x01, etm_packets("#0102030405")},
			{trace_id_of(3), etm_packets("sync on after/100 E " ROUND)}};
		etm_write_bytes(at(1, 20), etm_frames(streams, G_N_ELEMENTS(streams), turn), 0);
		CHECK_COUNTS(ROUNDS(2) "after-last:1 last>start:1");
		CHECK_EQUAL(statistic("unknown_source_bytes"), 5);
	}
}

TEST(a_truncated_record_counts_up_to_its_last_whole_packet)
{
	BEGIN_APP();
	etm_write_bytes(at(0, 20), etm_sink_bytes(0, "sync on leaf/100 E #9d02"),
			PERF_AUX_FLAG_TRUNCATED);
	etm_write(at(0, 30), "sync on loop/100 N");
	CHECK_CONTAINS(CHECK_COUNTS("leaf-leave:1 leave>0:1 loop-loop:1"),
		       "full buffer (times: 1)");
	CHECK_EQUAL(statistic("bad_packets"), 0);
}

TEST(samples_of_instructions_tell_what_share_a_full_buffer_kept)
{
	BEGIN_APP(.layout.type = 8);
	const uint64_t id = PERF_FIRST_ID + 1;
	perf_add_event((struct perf_event_attr){.type = PERF_TYPE_HARDWARE,
						.config = PERF_COUNT_HW_INSTRUCTIONS,
						.sample_period = 20,
						.sample_type = PERF_SAMPLE_IDENTIFIER},
		       id);
	perf_raw_record(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, &id, sizeof(id));
	perf_raw_record(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, &id, sizeof(id));
	etm_write_bytes(at(0, 20), etm_sink_bytes(0, "sync on loop/100 N"),
			PERF_AUX_FLAG_TRUNCATED);
	CHECK_CONTAINS(CHECK_COUNTS("loop-loop:1"), "kept about 2.5% of the 40 instructions");
}

TEST(a_wrap_of_trbe_is_a_loss_and_no_sync_need_follow_it)
{
	BEGIN_APP(.is_ete = true);
	etm_write_bytes(at(0, 20), etm_sink_bytes(0, WINDOW), PERF_AUX_FLAG_COLLISION);
	etm_write(at(0, 30), "#f7f7f7 " WINDOW);
	CHECK_CONTAINS(CHECK_COUNTS(ROUNDS(2)), "buffer wrapped");
	CHECK_EQUAL(statistic("wrapped_buffers"), 1);
	CHECK_EQUAL(statistic("errors"), 1);
	CHECK_EQUAL(statistic("unsynchronized_bytes"), 3);
}

TEST(an_overwritten_first_sync_is_damage)
{
	for (int mode = 0; mode < 4; mode++) {
		BEGIN_APP(.is_ete = mode & 1, .per_thread = mode & 2);
		etm_write(at(0, 20), "#0000550000000000000000800100f7 " WINDOW);
		CHECK_CONTAINS(CHECK_COUNTS(ROUNDS(1)), "(places: 1), which cost 15 bytes");
		CHECK_EQUAL(statistic("unsynchronized_bytes"), 0);
	}
}

TEST(the_bytes_that_a_loss_costs_are_counted_on_both_engines)
{
	const char *causes[][2] = {{"overflow", "overflows"},
				   {"#08", "bad_packets"},
				   {"0x7000000", "unmapped_addresses"}};
	g_autofree char *atoms = g_strnfill(2000, 'f');
	for (size_t i = 0; i < 2 * G_N_ELEMENTS(causes); i++) {
		BEGIN_APP(.is_ete = true);
		etm_write(at(0, 20),
			  text("sync on leaf/100 E %s #%s " WINDOW, causes[i / 2][0], atoms));
		const char *stats =
			SHELL_OK("trace2prof export --symfs . -o out --stats - --decoder %s",
				 i % 2 ? "native" : "reference");
		uint64_t bytes = number_at(stats, text("lost_bytes_by_cause.%s", causes[i / 2][1]));
		CU_ASSERT(bytes >= 1000 && bytes < 1040);
	}
}

TEST(a_barrier_makes_every_stream_wait_for_a_sync)
{
	BEGIN_APP();
	struct bytes before = bytes_joined(barrier, etm_sink_bytes(0, "sync on leaf/100 E"));
	struct bytes after = bytes_joined(barrier, etm_sink_bytes(0, "after E sync loop/100 N"));
	etm_write_bytes(at(0, 20), bytes_joined(before, after), 0);
	CHECK_COUNTS("leaf-leave:1 leave>0:1 loop-loop:1");
}

TEST(raw_buffers_have_any_size_and_padding)
{
	BEGIN_APP(.is_ete = true, .config = CONFIG_VMID);
	etm_write(at(0, 20), "#707070 " WINDOW);
	etm_write(at(0, 30), WINDOW " #7070");
	etm_write(at(1, 40), WINDOW);
	CHECK_COUNTS(ROUNDS(3));
	CHECK_EQUAL(statistic("errors"), 0);
}

/* Three equal windows, for one buffer. */
static struct bytes three_windows(size_t *window_size)
{
	struct bytes one = etm_sink_bytes(0, WINDOW);
	*window_size = one.size;
	return bytes_joined(one, bytes_joined(one, one));
}

static void add_payload(struct bytes buffer, size_t start, size_t end)
{
	perf_payload(at(0, 90), start, buffer.data + start, end - start);
	perf_save("perf.data");
}

TEST(a_payload_may_precede_all_of_its_records)
{
	struct perf_map map = app();
	etm_begin((struct etm_setup){0});
	size_t size;
	struct bytes buffer = three_windows(&size);
	add_payload(buffer, 0, 3 * size);
	perf_mmap(at(0, 10), map);
	perf_announce(at(0, 30), size, 2 * size, 0);
	perf_announce(at(0, 25), size, 0, 0);
	perf_announce(at(0, 20), 0, size, 0);
	perf_save("perf.data");
	CHECK_COUNTS(ROUNDS(3));
	CHECK_EQUAL(statistic("errors"), 0);
}

TEST(trace_whose_records_were_lost_is_still_decoded)
{
	BEGIN_APP();
	size_t size;
	struct bytes buffer = three_windows(&size);
	perf_kernel_record(PERF_RECORD_LOST, 0, at(0, 20), WORDS(0, 2));
	perf_announce(at(0, 30), size, size, 0);
	add_payload(buffer, 0, 3 * size);
	CHECK_CONTAINS(CHECK_COUNTS(ROUNDS(3)), "dropped records");
	CHECK_EQUAL(statistic("lost_records"), 2);
}

TEST(a_record_without_its_payload_is_a_loss)
{
	BEGIN_APP();
	etm_write(at(0, 20), WINDOW);
	perf_announce(at(0, 30), 0x100, 0x20, 0);
	perf_announce(at(1, 30), 0, 0x40, 0);
	perf_save("perf.data");
	CHECK_COUNTS(ROUNDS(1));
	CHECK_EQUAL(statistic("missing_bytes"), 0x60);
}

static void announce_snapshot(size_t start, size_t end)
{
	perf_announce(at(0, 20 + end), end, end - start, PERF_AUX_FLAG_OVERWRITE);
}

TEST(a_snapshot_range_may_span_payloads)
{
	BEGIN_APP();
	size_t size;
	struct bytes buffer = three_windows(&size);
	announce_snapshot(0, 3 * size);
	add_payload(buffer, 0, size + 24);
	add_payload(buffer, size + 24, 3 * size);
	CHECK_COUNTS(ROUNDS(3));
}

TEST(snapshots_that_overlap_count_once)
{
	BEGIN_APP();
	size_t size;
	struct bytes buffer = three_windows(&size);
	announce_snapshot(0, 2 * size);
	add_payload(buffer, 0, 2 * size);
	add_payload(buffer, 0, 2 * size);
	announce_snapshot(size, 3 * size);
	add_payload(buffer, 16, size);
	add_payload(buffer, size - 16, 3 * size);
	CHECK_COUNTS(ROUNDS(3));
	CHECK_EQUAL(statistic("trace_bytes"), 3 * size);
}

TEST(a_snapshot_holds_only_the_end_of_what_was_written)
{
	BEGIN_APP();
	size_t size;
	struct bytes buffer = three_windows(&size);
	announce_snapshot(0, size);
	announce_snapshot(size, 3 * size);
	announce_snapshot(3 * size, 4 * size);
	add_payload(buffer, 2 * size - 8, 3 * size);
	CHECK_COUNTS(ROUNDS(1));
	CHECK_EQUAL(statistic("errors"), 0);
}

TEST(header_versions_0_to_2_are_read_and_no_later_one)
{
	for (uint64_t version = 0; version <= 2; version++) {
		BEGIN_APP(.version = &version);
		etm_write(at(ETM_CPUS - 1, 20), WINDOW);
		CHECK_COUNTS(ROUNDS(1));
	}
	BEGIN_APP(.version = &(uint64_t){3});
	etm_write(at(0, 20), WINDOW);
	check_refusal("header has version 3");
}

TEST(a_header_that_lacks_some_of_its_units_is_refused)
{
	BEGIN_APP();
	etm_write(at(0, 20), WINDOW);
	perf_trace_info(3, WORDS(1, 2, 0, 0x4040404040404040, 0, UINT64_MAX));
	check_refusal("does not describe its trace units");
}

static void assign_id(int32_t cpu, uint64_t value)
{
	perf_kernel_record(PERF_RECORD_AUX_OUTPUT_HW_ID, 0, at(cpu, 15), WORDS(value));
}

static void write_with_id(int32_t cpu, uint8_t id)
{
	etm_write_bytes(at(cpu, 20), etm_frames(&(struct stream){id, etm_packets(WINDOW)}, 1, 1),
			0);
}

TEST(hardware_ids_override_the_header_and_may_repeat)
{
	BEGIN_APP(.version = &(uint64_t){2});
	write_with_id(0, 0x01);
	assign_id(0, 0x01);
	assign_id(0, 0x01);
	write_with_id(0, trace_id_of(0));
	CHECK_COUNTS(ROUNDS(1));
	CU_ASSERT(statistic("unknown_source_bytes") > 0);
}

TEST(hardware_ids_of_minor_version_1_belong_to_a_sink)
{
	const uint64_t minor_1 = UINT64_C(1) << 56, sink_a = 0xa00, sink_b = 0xb00;
	BEGIN_APP();
	assign_id(0, minor_1 | sink_a | 1);
	assign_id(1, minor_1 | sink_b | 1);
	assign_id(2, minor_1 | sink_b | 2);
	write_with_id(0, 1);
	write_with_id(1, 1);
	write_with_id(1, 2);
	write_with_id(0, 2);
	CHECK_COUNTS(ROUNDS(3));
	CHECK_EQUAL(statistic("unknown_source_bytes"), etm_packets(WINDOW).size);
}

TEST(hardware_ids_need_no_cpu_in_a_thread_s_buffer)
{
	BEGIN_APP(.per_thread = true, .layout.lacks_cpu = true);
	assign_id(0, 1);
	assign_id(1, 2);
	write_with_id(0, 1);
	write_with_id(1, 2);
	CHECK_COUNTS(ROUNDS(2));
}

TEST(a_cpu_that_changes_its_hardware_id_is_refused)
{
	BEGIN_APP();
	assign_id(1, 1);
	assign_id(1, 2);
	write_with_id(1, 1);
	check_refusal("CPU 1 changes its trace ID from 0x1 to 0x2");
}

TEST(hardware_ids_of_a_later_major_version_are_refused)
{
	BEGIN_APP();
	assign_id(0, UINT64_C(1) << 60 | 1);
	write_with_id(0, 1);
	check_refusal("unknown version");
}

/* About a megabyte, which is cut into several chunks. Every sync is followed by `turn`. */
static void check_long_record(struct etm_setup setup, const char *turn)
{
	begin_app(setup);
	g_autoptr(GString) words = g_string_new("sync on start/100 EE");
	for (int i = 1; i < 30000; i++)
		g_string_append_printf(words, " sync %s", turn);
	etm_write(at(0, 20), text("%s loop N", words->str));
	CHECK_COUNTS(ROUNDS(59999) "loop>start:59998");
	CHECK_EQUAL(statistic("gaps"), 0);
	CHECK_STACKS("start:179997 start;leaf:119998");
}

TEST(a_long_record_is_cut_between_branches_and_their_targets)
{
	check_long_record((struct etm_setup){0}, "loop/100 EEE loop EEE");
	check_long_record((struct etm_setup){.is_ete = true}, "context/100 loop EEE loop EEE");
}

TEST(a_long_record_is_cut_with_the_return_stack_on)
{
	check_long_record((struct etm_setup){.config = CONFIG_RETURN_STACK | CONFIG_TIMESTAMPS},
			  "time:5 loop/100 EEE EEE");
}

TEST(a_long_record_is_not_cut_where_atoms_precede_the_address)
{
	check_long_record((struct etm_setup){0}, "loop EEE loop/100 EEE");
}
