/* Inputs that ask for more memory than the library's host has. It must get an error, and live. */
#include "library/trace2prof.h"

#include <libdeflate.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/app.h"

enum {
	MIB = 1 << 20,
	HEADROOM = 96 * MIB,
	RECORD_AUXTRACE = 71,
	RECORD_COMPRESSED = 81,
	FEATURE_BUILD_IDS = 2,
	FEATURE_FILE = 128,
};

static uint64_t size_of_process(void)
{
	return g_ascii_strtoull(read_file("/proc/self/statm"), NULL, 10) * getpagesize();
}

static int export_under_limit(const char *path)
{
	struct rlimit limit = {size_of_process() + HEADROOM, RLIM_INFINITY};
	limit.rlim_max = limit.rlim_cur;
	if (setrlimit(RLIMIT_AS, &limit) || setrlimit(RLIMIT_CORE, &(struct rlimit){0}))
		return -1;
	struct trace2prof_input input = {.size = sizeof(input),
					 .paths = (const char *const[]){path, NULL},
					 .symfs = ".",
					 .jobs = 1};
	struct trace2prof_output output = {.size = sizeof(output), .path = "out"};
	struct trace2prof_session *session = trace2prof_session_new();
	enum trace2prof_status status = trace2prof_export(session, &input, &output);
	g_file_set_contents("message", trace2prof_error(session) ?: "", -1, NULL);
	return status;
}

/* Returns the message. */
static const char *check_export(const char *path, enum trace2prof_status expected)
{
	if (size_of_process() >> 40)
		skip_suite("a sanitizer needs more addresses than a limit leaves");
	pid_t child = fork();
	if (!child)
		_exit(export_under_limit(path));
	int status = 0;
	REQUIRE(waitpid(child, &status, 0) == child && WIFEXITED(status));
	CHECK_EQUAL(WEXITSTATUS(status), expected);
	return read_file("message");
}

static void check_refused(const char *path, const char *what)
{
	CHECK_CONTAINS(check_export(path, TRACE2PROF_ERROR_INPUT),
		       text("out of memory; raise `ulimit -v` to hold %s", what));
}

TEST(a_sound_recording_fits_under_the_limit)
{
	BEGIN_APP();
	etm_write(at(0, 20), "sync on start/100 " ROUND);
	CHECK_TEXT(check_export("perf.data", TRACE2PROF_OK), "");
}

/* The feature is the last thing in the file, right after its size. */
static void save_with_sparse_feature(uint8_t feature, uint64_t size)
{
	perf_begin((struct perf_layout){0});
	perf_exec(at(0, 10), "app");
	perf_add_feature(feature, "", 1);
	perf_save("perf.data");
	g_autofree char *bytes = NULL;
	size_t length = 0;
	REQUIRE(g_file_get_contents("perf.data", &bytes, &length, NULL));
	memcpy(bytes + length - 1 - sizeof(size), &size, sizeof(size));
	write_bytes("perf.data", bytes, length);
	REQUIRE(!truncate("perf.data", length + size));
}

TEST(a_sparse_header_feature_is_refused)
{
	save_with_sparse_feature(FEATURE_BUILD_IDS, 200L * MIB);
	check_refused("perf.data", "its header");
	save_with_sparse_feature(FEATURE_FILE, 40L * MIB);
	check_refused("perf.data", "its header");
}

TEST(side_band_that_decompresses_to_too_many_threads_is_refused)
{
	perf_begin((struct perf_layout){0});
	perf_begin_compressed();
	for (int i = 0; i < 400000; i++)
		perf_fork(at(0, 10), 200, 200);
	perf_end_compressed(RECORD_COMPRESSED, 4096, 0);
	perf_save("perf.data");
	check_refused("perf.data", "its side-band records");
}

static void save_with_sparse_trace(uint64_t aux_flags)
{
	const uint64_t size = 1L << 30;
	perf_announce(at(0, 20), 0, size, aux_flags);
	perf_user_record(RECORD_AUXTRACE, WORDS(size, 0, 0, UINT64_C(100) << 32, 0));
	perf_hole(size);
	perf_rename(at(0, 30), "last");
	perf_save("perf.data");
}

TEST(coresight_trace_without_a_sync_is_refused)
{
	BEGIN_APP(.is_ete = true);
	save_with_sparse_trace(PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW);
	check_refused("perf.data", "its trace");
}

TEST(intel_pt_without_a_psb_is_refused)
{
	const uint32_t intel_pt = 1, pmu = 8;
	for (uint64_t is_snapshot = 0; is_snapshot < 2; is_snapshot++) {
		perf_begin((struct perf_layout){.type = pmu});
		perf_trace_info(intel_pt, WORDS(pmu, 0, 0, 0, 0, 0, 0, 0, is_snapshot, 1));
		save_with_sparse_trace(0);
		check_refused("perf.data", "its trace");
	}
}

TEST(sparse_text_is_refused)
{
	write_file("ranges", "1\n");
	REQUIRE(!truncate("ranges", 8L * MIB));
	check_refused("ranges", "its lines");
	check_refused("@ranges", "its lines");
	REQUIRE(!truncate("ranges", 1L << 30));
	check_refused("ranges", "the whole file");
}

/* The length always takes four bytes. */
static void put_field(GString *file, unsigned number, size_t length)
{
	g_string_append_c(file, number << 3 | 2);
	for (int shift = 0; shift < 28; shift += 7)
		g_string_append_c(file, (length >> shift & 0x7f) | (shift < 21) << 7);
}

/* Of version 1. The ranges have one column, with a byte for each row. */
static void save_counts(size_t rows)
{
	g_autoptr(GString) file = g_string_new("\x0a\x11trace2prof counts\x10\x01");
	put_field(file, 5, 0);
	put_field(file, 8, 5 + rows);
	put_field(file, 1, rows);
	size_t start = file->len;
	memset(g_string_set_size(file, start + rows)->str + start, 0, rows);
	uint32_t checksum = libdeflate_crc32(0, file->str, file->len);
	g_string_append_c(file, 15 << 3 | 5);
	g_string_append_len(file, (const char *)&checksum, sizeof(checksum));
	write_bytes("counts", file->str, file->len);
}

TEST(counts_with_too_many_rows_are_refused)
{
	save_counts(4L * MIB);
	check_refused("counts", "these counts");
	save_counts(24L * MIB);
	check_refused("counts", "these counts");
}
