/* Several events in one recording, their names, and what the kernel lost of them. */
#include "tests/decoder/perf/sampling.h"

enum {
	EVENT_UPDATE = 78,
	UPDATE_NAME = 2,
	FEATURE_EVENT_DESC = 12,
	FILTERED = 1 << 15,
	SECOND_ID = 8,
	USUAL_FIELDS = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
		       PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
};

static struct perf_event_attr counter(uint32_t type, uint64_t config)
{
	return (struct perf_event_attr){
		.type = type, .config = config, .sample_type = USUAL_FIELDS, .sample_id_all = true};
}

/* A text of at most 7 characters, as it lies in a record. */
static uint64_t load_word(const char *text)
{
	uint64_t word = 0;
	memcpy(&word, text, strlen(text) + 1);
	return word;
}

TEST(each_event_lays_out_its_own_samples_and_trailers)
{
	for (int is_pipe = 0; is_pipe < 2; is_pipe++) {
		begin_samples(is_pipe);
		struct perf_event_attr attr =
			counter(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);
		attr.sample_type &= ~PERF_SAMPLE_CPU;
		perf_add_event(attr, SECOND_ID);
		/* Read with the first event's trailer, its time would lie after every sample. */
		perf_raw_record(PERF_RECORD_MMAP, PERF_RECORD_MISC_USER,
				BYTES_OF(THREAD_100, PROGRAM_ADDRESS, 0x1000, other().offset,
					 load_word("/other"), THREAD_100, 30, SECOND_ID));
		sample_at(address_of("leaf"));
		for (int i = 0; i < 2; i++)
			perf_raw_record(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
					BYTES_OF(SECOND_ID, address_of("trap"), THREAD_100, 40));
		perf_save("perf.data");
		CHECK_TEXT(sampled_events(), "cpu-clock:1 instructions:2");
		CHECK_TEXT(folded("").out, "leaf:1");
		CHECK_TEXT(folded("--event instructions").out, "begin:2");
	}
}

TEST(an_event_without_a_name_is_named_from_its_attributes)
{
	begin_samples(false);
	struct perf_event_attr attrs[] = {counter(PERF_TYPE_HARDWARE, UINT64_C(8) << 32),
					  counter(PERF_TYPE_RAW, 0x20c4), counter(11, 0x3c)};
	attrs[0].exclude_kernel = attrs[2].exclude_user = true;
	attrs[0].precise_ip = 2;
	for (size_t i = 0; i < G_N_ELEMENTS(attrs); i++) {
		perf_add_event(attrs[i], SECOND_ID + i);
		sample_as(SECOND_ID + i, address_of("leaf"));
	}
	perf_save("perf.data");
	CHECK_TEXT(sampled_events(), "cycles:upp:1 r20c4:1 pmu11/config=0x3c/k:1");
}

TEST(recorded_names_replace_those)
{
	for (int is_pipe = 0; is_pipe < 2; is_pipe++) {
		begin_samples(is_pipe);
		perf_add_event(counter(PERF_TYPE_RAW, 1), SECOND_ID);
		/* One entry, with an attr of 8 bytes, one id, and a name of 8 bytes. */
		const uint64_t one_of_8 = UINT64_C(8) << 32 | 1;
		perf_add_feature(FEATURE_EVENT_DESC,
				 BYTES_OF(one_of_8, 0, one_of_8, load_word("stalls"), SECOND_ID));
		perf_user_record(EVENT_UPDATE,
				 WORDS(UPDATE_NAME, PERF_FIRST_ID, load_word("ticks")));
		sample_at(address_of("leaf"));
		sample_as(SECOND_ID, address_of("leaf"));
		perf_save("perf.data");
		CHECK_TEXT(sampled_events(), "ticks:1 stalls:1");
	}
}

TEST(a_sample_of_no_known_event_is_skipped_with_a_warning)
{
	begin_samples(false);
	perf_add_event(counter(PERF_TYPE_RAW, 1), SECOND_ID);
	sample_as(0, address_of("leaf"));
	sample_as(99, address_of("start"));
	perf_save("perf.data");
	struct result result = folded("");
	CHECK_TEXT(result.out, "leaf:1");
	CHECK_CONTAINS(result.err, "does not describe were skipped (samples: 1)");
}

TEST(each_kind_of_novelty_gets_one_warning)
{
	begin_samples(false);
	struct perf_event_attr attr = counter(PERF_TYPE_RAW, 1);
	attr.sample_type |= UINT64_C(1) << 40;
	perf_add_event(attr, SECOND_ID);
	perf_add_feature(60, "new", 3);
	perf_add_feature(200, "newer", 5);
	for (int i = 0; i < 3; i++) {
		perf_kernel_record(50, 0, at(0, 15), WORDS(1));
		perf_user_record(120, WORDS(1, 2));
		perf_raw_record(
			PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
			BYTES_OF(SECOND_ID, address_of("leaf"), THREAD_100, 20, 0, UINT64_MAX));
	}
	perf_save("perf.data");
	struct result result = folded("");
	CHECK_TEXT(result.out, "leaf:3");
	CHECK_TEXT(captures(lines_with(result.err, "unknown"), "\\(.*\\)"),
		   "(records: 6; types: 50, 120)\n(features: 60, 200)\n(sample_type: "
		   "0x10000000000)\n");
}

TEST(each_lost_record_and_sample_counts_once)
{
	begin_samples(false);
	struct perf_event_attr attr = counter(PERF_TYPE_RAW, 1);
	attr.read_format = PERF_FORMAT_ID | PERF_FORMAT_LOST;
	perf_add_event(attr, SECOND_ID);
	sample_at(address_of("leaf"));
	perf_kernel_record(PERF_RECORD_LOST, 0, at(0, 21), WORDS(SECOND_ID, 30));
	perf_kernel_record(PERF_RECORD_LOST_SAMPLES, 0, at(0, 22), WORDS(4));
	perf_kernel_record(PERF_RECORD_LOST_SAMPLES, FILTERED, at(0, 23), WORDS(1000));
	/* perf's closing total has those 30, and 5 that no LOST record came to tell. */
	perf_raw_record(PERF_RECORD_LOST_SAMPLES, 0, BYTES_OF(35, 0, 0, 0, SECOND_ID));
	perf_save("perf.data");
	CHECK_CONTAINS(folded("").err, "dropped");
	CHECK_EQUAL(statistic("lost_records"), 35);
	CHECK_EQUAL(statistic("lost_samples"), 4);
}

TEST(a_recording_that_lost_every_sample_says_so)
{
	begin_samples(false);
	perf_kernel_record(PERF_RECORD_LOST, 0, at(0, 21), WORDS(PERF_FIRST_ID, 30));
	perf_save("perf.data");
	CHECK_CONTAINS(folded("").err, "dropped every sample");
}
