/* Containers that are overwritten, or that claim more than they hold. */
#include <zstd.h>

#include "tests/decoder/perf/sampling.h"

#define WINDOW "sync on start/100 " ROUND

enum {
	FINISHED_ROUND = 68,
	AUXTRACE = 71,
	COMPRESSED = 81,
	COMPRESSED2 = 83,
	DATA_OFFSET_AT = 40,
	CPU_AT = 40, /* in an AUXTRACE record */
	SAMPLE_SIZE = 48,
};

static void overwrite(size_t offset, const void *bytes, size_t size)
{
	write_bytes("patch", bytes, size);
	SHELL_OK("dd if=patch of=perf.data bs=1 seek=%zu conv=notrunc", offset);
}

/* Where in ./perf.data these bytes first lie. */
static size_t offset_of(const void *bytes, size_t size)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new("perf.data", false, NULL);
	const char *all = g_mapped_file_get_contents(file);
	const char *found = memmem(all, g_mapped_file_get_length(file), bytes, size);
	REQUIRE(found);
	return found - all;
}

static uint64_t header(uint32_t type, uint16_t misc, uint16_t size)
{
	return type | (uint64_t)misc << 32 | (uint64_t)size << 48;
}

/* Returns the offset of the first. */
static size_t record_samples(bool is_pipe, int count)
{
	begin_samples(is_pipe);
	for (int i = 0; i < count; i++)
		sample_at(address_of("leaf"));
	perf_save("perf.data");
	return offset_of(BYTES_OF(header(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, SAMPLE_SIZE)));
}

TEST(a_broken_header_costs_only_its_record)
{
	const uint64_t headers[] = {0, UINT64_MAX, header(0x12345678, 0, 1001),
				    header(PERF_RECORD_SAMPLE, 0, 4)};
	for (size_t i = 0; i < G_N_ELEMENTS(headers); i++) {
		size_t first = record_samples(i == 0, 10);
		overwrite(first + 2 * SAMPLE_SIZE, &headers[i], sizeof(*headers));
		overwrite(first + 8 * SAMPLE_SIZE, &headers[i], sizeof(*headers));
		CHECK_TEXT(folded("").out, "leaf:8");
		CHECK_EQUAL(statistic("cut_files"), 1);
	}
}

/* Each size ends within a later sample, or beyond the file. */
TEST(a_wrong_size_hides_no_records)
{
	const uint64_t headers[] = {header(PERF_RECORD_SAMPLE, 0, 5 * SAMPLE_SIZE + 8),
				    header(PERF_RECORD_SAMPLE, 0, 60000),
				    header(0x12345678, 0, 5 * SAMPLE_SIZE),
				    header(0x12345678, 0, 60000)};
	for (size_t i = 0; i < G_N_ELEMENTS(headers); i++) {
		overwrite(record_samples(true, 10) + SAMPLE_SIZE, &headers[i], sizeof(*headers));
		CHECK_TEXT(folded("").out, "leaf:9");
		CHECK_EQUAL(statistic("cut_files"), 1);
	}
}

TEST(a_hole_larger_than_the_readers_buffer_is_passed)
{
	size_t first = record_samples(false, 10000);
	SHELL_OK("dd if=/dev/zero of=perf.data bs=%d seek=%zu oflag=seek_bytes count=7000 "
		 "conv=notrunc",
		 SAMPLE_SIZE, first + SAMPLE_SIZE);
	CHECK_TEXT(folded("").out, "leaf:3000");
}

TEST(a_payload_of_an_impossible_size_costs_only_itself)
{
	for (int is_pipe = 0; is_pipe < 2; is_pipe++) {
		BEGIN_APP(.layout.is_pipe = is_pipe);
		for (int cpu = 0; cpu < 3; cpu++)
			etm_write(at(cpu, 20 + cpu), WINDOW);
		overwrite(offset_of(BYTES_OF(header(AUXTRACE, 0, 48))) + 8,
			  BYTES_OF(UINT64_C(1) << 60));
		CHECK_CONTAINS(CHECK_COUNTS(ROUNDS(2)), "cut short or damaged");
		CU_ASSERT(statistic("missing_bytes") > 0);
	}
}

TEST(a_cut_payload_counts_even_if_it_ends_like_a_record)
{
	BEGIN_APP(.layout.is_pipe = true);
	etm_write(at(0, 20), WINDOW);
	uint64_t words[16] = {[7] = header(FINISHED_ROUND, 0, 8)};
	perf_payload(at(0, 30), 1 << 20, words, sizeof(words));
	perf_save("perf.data");
	SHELL_OK("cp perf.data whole.data && truncate -s -64 perf.data");
	const char *cut = SHELL_OK("trace2prof report --json --symfs .");
	const char *whole = SHELL_OK("trace2prof report --json --symfs . whole.data");
	CHECK_EQUAL(number_at(cut, "trace_bytes"), number_at(whole, "trace_bytes") - 64);
}

TEST(a_payload_of_the_wrong_kind_of_owner_costs_only_itself)
{
	for (int per_thread = 0; per_thread < 2; per_thread++) {
		BEGIN_APP(.per_thread = per_thread);
		for (int i = 0; i < 3; i++)
			etm_write(at(0, 20 + i), WINDOW);
		overwrite(offset_of(BYTES_OF(header(AUXTRACE, 0, 48))) + CPU_AT,
			  &(int32_t){per_thread - 1}, sizeof(int32_t));
		CHECK_CONTAINS(CHECK_COUNTS(ROUNDS(2)), "cut short or damaged");
	}
}

TEST(an_absurd_number_of_lost_records_is_not_summed)
{
	record_samples(false, 1);
	perf_kernel_record(PERF_RECORD_LOST, 0, at(0, 30), WORDS(PERF_FIRST_ID, UINT64_MAX));
	perf_kernel_record(PERF_RECORD_LOST_SAMPLES, 0, at(0, 30), WORDS(UINT64_MAX));
	perf_save("perf.data");
	CHECK_TEXT(folded("").out, "leaf:1");
	CHECK_EQUAL(statistic("lost_records") + statistic("lost_samples"), 2);
}

TEST(a_strange_type_among_sound_records_is_no_damage)
{
	record_samples(false, 1);
	perf_user_record(0x12345678, WORDS(1, 2, 3));
	sample_at(address_of("leaf"));
	perf_save("perf.data");
	CHECK_TEXT(folded("--strict").out, "leaf:2");
}

TEST(nothing_is_made_of_what_follows_a_compressed_record_whose_size_wrapped)
{
	record_samples(false, 1);
	perf_begin_compressed();
	sample_at(address_of("leaf"));
	perf_end_compressed(COMPRESSED2, 1000, 0);
	sample_at(address_of("start"));
	perf_save("perf.data");
	overwrite(offset_of(&(uint32_t){ZSTD_MAGICNUMBER}, 4) - 8, BYTES_OF(70000));
	CHECK_CONTAINS(folded("").out, "leaf:2");
	CHECK_EQUAL(statistic("samples"), 2);
	CHECK_EQUAL(statistic("cut_files"), 1);
}

/* A frame of `block`, `count` times over. The frames of a stream unpack as one. */
static struct bytes repeated(const void *block, size_t size, int count)
{
	uint8_t frame[256];
	size_t frame_size = ZSTD_compress(frame, sizeof(frame), block, size, 1);
	REQUIRE(!ZSTD_isError(frame_size));
	uint8_t *frames = until_test_ends(g_malloc(frame_size * count));
	for (int i = 0; i < count; i++)
		memcpy(frames + i * frame_size, frame, frame_size);
	return (struct bytes){frames, frame_size * count};
}

static void check_refused_as_overpacked(void)
{
	perf_save("perf.data");
	struct result result = shell("trace2prof export --symfs . -o out");
	CHECK_EQUAL(result.status, 1);
	CHECK_CONTAINS(result.err, "unpacks to far more");
}

TEST(records_that_unpack_without_end_are_refused)
{
	begin_samples(false);
	perf_take_records();
	for (int i = 0; i < 2000; i++)
		perf_rename(at(0, 12), "app");
	GString records = perf_take_records();
	struct bytes frames = repeated(records.str, records.len, 500);
	for (int i = 0; i < 100; i++)
		perf_raw_record(COMPRESSED, 0, frames.data, frames.size);
	check_refused_as_overpacked();
}

TEST(trace_that_unpacks_without_end_is_refused)
{
	BEGIN_APP();
	perf_begin_compressed();
	perf_announce(at(0, 20), 0, UINT64_C(1) << 40, 0);
	perf_end_compressed(COMPRESSED, 1000, 0);
	struct bytes frames = repeated(until_test_ends(g_malloc0(1 << 20)), 1 << 20, 100000);
	perf_payload(at(0, 20), 0, frames.data, frames.size);
	check_refused_as_overpacked();
}

/* The files are sparse, so they hold all that their headers claim. */
TEST(a_table_of_millions_of_events_is_damage)
{
	record_samples(false, 1);
	overwrite(DATA_OFFSET_AT - 8, BYTES_OF(200 << 20));
	struct result result = shell("truncate -s 1G perf.data && trace2prof export -o out");
	CHECK_EQUAL(result.status, 1);
	CHECK_CONTAINS(result.err, "damaged inside its header");
}

TEST(a_feature_of_gigabytes_is_damage)
{
	size_t table = record_samples(false, 1) + SAMPLE_SIZE;
	overwrite(table + 8, BYTES_OF(UINT64_C(5) << 30));
	SHELL_OK("truncate -s 6G perf.data");
	CHECK_TEXT(folded("").out, "leaf:1");
	CHECK_EQUAL(statistic("cut_files"), 1);
}
