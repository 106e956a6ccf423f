/* The layouts in which perf stores the same records. */
#include "tests/decoder/programs.h"

#define WINDOW "sync on start/100 " ROUND

enum {
	COMPRESSED = 81,
	COMPRESSED2 = 83,
	TRACING_DATA = 66,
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
	etm_write(at(0, 20), WINDOW);
	SHELL_OK("mv perf.data data && mkdir perf.data && mv data perf.data");
	CHECK_COUNTS(ROUNDS(1));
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
