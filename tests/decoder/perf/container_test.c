/* The layouts in which perf stores the same records. */
#include "tests/decoder/perf/sampling.h"

#define WINDOW "sync on start/100 " ROUND

enum {
	COMPRESSED = 81,
	COMPRESSED2 = 83,
	TRACING_DATA = 66,
	FEATURE_FOLDER = 24,
	DATA_SIZE_OFFSET = 48
};

TEST(a_pipe_is_read_from_a_file_or_from_standard_input)
{
	BEGIN_APP(.layout.is_pipe = true);
	etm_write(at(0, 20), WINDOW);
	CHECK_TEXT(CHECK_COUNTS(ROUNDS(1)), "");
	CHECK_COUNTS_WITH("- < <(cat perf.data)", ROUNDS(1));
}

TEST(a_folder_that_perf_wrote_is_read)
{
	BEGIN_APP();
	perf_add_feature(FEATURE_FOLDER, BYTES_OF(0));
	etm_write(at(0, 20), WINDOW);
	SHELL_OK("mv perf.data data && mkdir perf.data && mv data perf.data");
	CHECK_TEXT(CHECK_COUNTS(ROUNDS(1)), "");
}

TEST(a_file_that_perf_did_not_finish_is_read_to_its_end)
{
	BEGIN_APP();
	etm_write(at(0, 20), WINDOW);
	SHELL_OK("truncate -s -16 perf.data && "
		 "dd if=/dev/zero of=perf.data bs=1 seek=%d count=8 conv=notrunc",
		 DATA_SIZE_OFFSET);
	CHECK_CONTAINS(CHECK_COUNTS(ROUNDS(1)), "let perf finish");
}

TEST(unknown_records_and_their_payloads_are_skipped)
{
	BEGIN_APP();
	perf_user_record(200, WORDS(1, 2, 3));
	perf_kernel_record(PERF_RECORD_THROTTLE, 0, at(0, 15), WORDS(1, 2, 3));
	/* Its payload would be a fatal record, if it were taken for one. */
	perf_user_record(TRACING_DATA, WORDS(24));
	perf_trace_info(3, WORDS(99));
	etm_write(at(0, 20), WINDOW);
	CHECK_CONTAINS(CHECK_COUNTS(ROUNDS(1)), "(records: 1; types: 200)");
}

TEST(a_data_mapping_does_not_replace_code)
{
	BEGIN_APP();
	perf_kernel_record(PERF_RECORD_MMAP, PERF_RECORD_MISC_MMAP_DATA, at(0, 15),
			   WORDS(UINT64_C(100) << 32 | 100, PROGRAM_ADDRESS, 0x1000, 0, '/'));
	etm_write(at(0, 20), WINDOW);
	CHECK_COUNTS(ROUNDS(1));
}

static void record_compressed(uint32_t type, size_t chunk)
{
	etm_begin((struct etm_setup){0});
	perf_begin_compressed();
	perf_exec(at(0, 10), "app");
	perf_mmap(at(0, 11), app());
	perf_end_compressed(type, chunk, 21);
	etm_write(at(0, 20), WINDOW);
}

TEST(a_record_may_straddle_compressed_records_and_a_payload)
{
	for (uint32_t type = COMPRESSED; type <= COMPRESSED2; type += 2) {
		record_compressed(type, 7);
		perf_begin_compressed();
		/* More than fits in the reader's buffer, from one small record. */
		for (int i = 0; i < 10000; i++)
			perf_rename(at(0, 12), "app");
		perf_mmap(at(0, 13), library());
		perf_end_compressed(type, 1000, 0);
		etm_write(at(0, 30), "sync on helper/100 N");
		CHECK_TEXT(CHECK_COUNTS(ROUNDS(1) "helper-helper:1"), "");
	}
}

TEST(a_compressed_stream_that_stops_inside_a_record_is_cut)
{
	record_compressed(COMPRESSED, 1000);
	CHECK_CONTAINS(shell("trace2prof export -o out").err, "cut short");
}

static void save_records_as(const char *path)
{
	GString records = perf_take_records();
	write_bytes(path, records.str, records.len);
}

/* As `perf record --threads -z` leaves it: each file has a zstd stream of its own. */
static void record_threads(void)
{
	SHELL_OK("rm -rf perf.data && mkdir perf.data");
	struct perf_map program = app();
	for (int thread = 0; thread < 12; thread++) {
		perf_begin((struct perf_layout){.type = PERF_TYPE_SOFTWARE});
		perf_begin_compressed();
		sample_at(address_of(thread % 2 ? "leaf" : "start"));
		if (thread == 11)
			perf_mmap(at(0, 11), program);
		perf_end_compressed(COMPRESSED, 1000, 0);
		save_records_as(text("perf.data/data.%d", thread));
	}
	perf_exec(at(0, 10), "app");
	perf_add_feature(FEATURE_FOLDER, BYTES_OF(1));
	perf_save("perf.data/data");
}

TEST(the_files_of_all_recording_threads_are_read)
{
	record_threads();
	SHELL_OK("touch perf.data/data.3.old && echo text > perf.data/data.txt");
	CHECK_TEXT(folded("--strict").out, "leaf:6 start:6");
	CHECK_TEXT(folded("--strict perf.data/data").out, "leaf:6 start:6");
}

TEST(a_cut_or_missing_file_of_a_thread_costs_only_its_own_records)
{
	const char *damages[] = {"truncate -s -1 perf.data/data.2", "rm perf.data/data.2"};
	for (size_t i = 0; i < G_N_ELEMENTS(damages); i++) {
		record_threads();
		SHELL_OK("%s", damages[i]);
		CHECK_TEXT(folded("").out, "leaf:6 start:5");
		CHECK_EQUAL(statistic("cut_files"), 1);
	}
}

TEST(every_complete_sample_of_a_killed_recording_counts)
{
	begin_samples(false);
	/* More than the reader holds at once. */
	for (int i = 0; i < 10000; i++)
		sample_at(address_of("leaf"));
	perf_save("perf.data");
	/* The table of features goes, and the last byte of a sample. */
	SHELL_OK("truncate -s -17 perf.data && "
		 "dd if=/dev/zero of=perf.data bs=1 seek=%d count=8 conv=notrunc",
		 DATA_SIZE_OFFSET);
	CHECK_TEXT(folded("").out, "leaf:9999");
	CHECK_EQUAL(statistic("cut_files"), 1);
}

TEST(headers_that_cannot_be_read_are_refused_by_name)
{
	const char *cases[][2] = {{"2ELIFREP", "big-endian"},
				  {"PERFFILE", "before version 3.4"},
				  {"", "simpleperf leaves it when it is killed"},
				  {"GIF89a", "not a perf.data file"}};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		write_file("header", cases[i][0]);
		struct result result =
			shell("truncate -s 200 header && trace2prof export header -o out");
		CHECK_EQUAL(result.status, 1);
		CHECK_CONTAINS(result.err, cases[i][1]);
	}
}
