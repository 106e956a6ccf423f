/* Recordings that others made on hardware, against what perf and simpleperf read from them. */
#include "tests/support/labels.h"

static const char *container(const char *name)
{
	return shared_path(text("recordings/public/containers/%s", name));
}

static const char *android(const char *name)
{
	return shared_path(text("recordings/public/simpleperf/%s", name));
}

static const char *report_on(const char *path)
{
	return SHELL_OK("trace2prof report --json '%s'", path);
}

/* Each event that has samples, as "name count" on a line. */
static const char *our_samples(const char *name)
{
	const char *report = report_on(container(name));
	CHECK_TEXT(values_at(report, "loss.cut_files loss.broken_samples"), "0 0");
	return captures(rows_at(report, "inputs.0.events", "name samples"),
			"^\"(.*)\" ([1-9]\\d*)$");
}

TEST(sample_counts_equal_perfs)
{
	const char *names[] = {"perf-kernel.data", "perf.data.armv7-3.4", "perf.data.branch-4.14",
			       "perf.data.branch_stack_hw_index", "perf.data.intel_pt-4.14"};
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		const char *stats =
			SHELL_OK("perf report --force --stats -i '%s'", container(names[i]));
		const char *theirs = captures(
			stats, "^(?!Aggregated)(\\S+) stats:\n(?: .*\n)*? +SAMPLE events: +(\\d+)");
		CU_ASSERT(*theirs);
		CHECK_TEXT(our_samples(names[i]), theirs);
	}
}

TEST(files_that_debians_perf_refuses_are_read_whole)
{
	CHECK_TEXT(our_samples("perf.data.piped.intel_pt-4.14"), "cycles 11\n");
	CHECK_TEXT(our_samples("sleep.compressed.data"), "cycles:P 8\n");
	CHECK_TEXT(our_samples("sleep.compressed.pipe.data"), "cycles:P 8\n");
	CHECK_TEXT(our_samples("sleep.compressed2.data"), "cycles:Pu 7\n");
}

TEST(the_trace_of_a_file_and_of_a_pipe_is_all_found)
{
	const char *names[] = {"perf.data.intel_pt-4.14", "perf.data.piped.intel_pt-4.14"};
	const uint64_t sizes[] = {149968, 144592};
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		CHECK_EQUAL(number_at(report_on(container(names[i])), "trace_bytes"), sizes[i]);
}

/* It has the branches that perf_etm.expected lists, at their offsets, and the recorded build id. */
static void assemble_stand_in(void)
{
	write_file("code.s",
		   ".macro at offset; .fill (\\offset - (. - start)) / 4, 4, 0xd503201f; .endm\n"
		   "start:\n"
		   "at 0x04; b init\n"
		   "at 0x0c; init:\n"
		   "at 0x50; bl stub; work:\n"
		   "at 0x5c; test:\n"
		   "at 0x6c; cbnz x0, body; b done; body:\n"
		   "at 0x80; b test; done:\n"
		   "at 0x88; ret\n"
		   "at 0xa0; bl work\n"
		   "at 0xb0; ret\n"
		   "at 0xe0; stub:\n"
		   "at 0xec; br x17\n");
	SHELL_OK("aarch64-linux-gnu-as code.s -o code.o && aarch64-linux-gnu-ld code.o -o stand-in "
		 "-e 0x1000 -z max-page-size=0x1000 -z separate-code -Ttext-segment=0 "
		 "--build-id=0x0c9a20bf9c009d0e4e8bbf9fad0300ae && "
		 "install -D stand-in data/local/tmp/etm_test_loop");
}

static void check_like_simpleperf(const char *name, const char *options, const char *expected)
{
	SHELL_OK("trace2prof export '%s' %s --strict --symfs . -f ranges -o ranges", android(name),
		 options);
	SHELL_OK("'%s' '%s' ranges >&2", shared_path("bin/compare-counts"), android(expected));
}

TEST(formatted_and_unformatted_trace_give_simpleperfs_counts)
{
	const char *names[] = {"perf_etm.data", "perf_with_unformatted_trace.data"};
	assemble_stand_in();
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		check_like_simpleperf(names[i], "--decoder native", "perf_etm.expected");
		check_like_simpleperf(names[i], "--decoder reference", "perf_etm.expected");
	}
}

/*
 * simpleperf counts each of the 19 samples once, and so the branches 32 and 353 times. Their
 * periods run from 1 to 821,293, and weighed by those the branches come to 79.1 and 528.7.
 */
TEST(branch_stacks_give_simpleperfs_ranges_weighed_by_period)
{
	CHECK_CONTAINS(SHELL_OK("trace2prof export '%s' --strict -f ranges -o -",
				android("perf_lbr.data")),
		       "2\n910-91b:77\n940-94d:512\n0\n2\n91b->910:79\n94d->940:529\n");
}

/* Its six AUX records announce 1,535,344 bytes, and it has no payload at all. */
TEST(trace_that_was_all_dropped_is_counted_and_makes_no_empty_profile)
{
	const char *path = android("perf_with_missing_aux_data.data");
	const char *report = report_on(path);
	CHECK_TEXT(values_at(report, "trace_bytes loss.missing_bytes"), "0 1535344");
	CHECK_TEXT(rows_at(report, "inputs.0.events", "used"), "true\n");
	struct result result = shell("trace2prof export '%s' -o out", path);
	CHECK_EQUAL(result.status, 1);
	CHECK_CONTAINS(result.err, "--user-buffer-size");
	CU_ASSERT(!g_file_test("out", G_FILE_TEST_EXISTS));
}

TEST(a_kernel_trace_names_the_modules_that_it_entered)
{
	const char *report = report_on(android("perf_kernel.data"));
	CHECK_TEXT(values_at(report, "trace_bytes loss.full_buffers loss.bad_packets"),
		   "39200 2 0");
	const char *entered = lines_without(rows_at(report, "binaries", "missed path"), "^0 ");
	CHECK_CONTAINS(entered, "[kernel.kallsyms]_stext\"\n");
	CHECK_CONTAINS(entered, "/vendor/lib/modules/rq_stats.ko\"\n");
}
