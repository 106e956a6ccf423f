#include "decoder/perf/sideband/occasion.h"

#include <sys/stat.h>

enum {
	/* In seconds since 1970. Archives and build systems stamp their files with earlier times.
	 */
	EARLIEST_RECORDING = 1000000000,
	TICK = 10000, /* in microseconds; a file's time may lag by that much */
};

static const char *read_text(const struct perf_file *file, enum perf_feature feature,
			     GStringChunk *names)
{
	g_autoptr(GBytes) bytes = perf_file_feature(file, feature);
	struct cursor text = cursor_over_bytes(bytes);
	cursor_u32(&text);
	return g_string_chunk_insert(names, cursor_string(&text));
}

/* A copy is only later. Some ways of copying drop the fraction, and FAT even the odd second. */
static int64_t last_write(const struct perf_file *file)
{
	struct stat status;
	if (fstat(fileno(file->stream), &status) || status.st_mtime < EARLIEST_RECORDING ||
	    status.st_mtime > UINT32_MAX)
		return g_get_real_time();
	int64_t fraction =
		status.st_mtim.tv_nsec ? status.st_mtim.tv_nsec / 1000 : 2L * G_USEC_PER_SEC;
	return status.st_mtime * G_USEC_PER_SEC + fraction;
}

/* perf's clock is not steered as the time of day is, so a hundredth is allowed for drift. */
int64_t occasion_time_before_end(const struct occasion *occasion, kernel_time_t span)
{
	int64_t at_least = (int64_t)(span / 1010) - TICK;
	return occasion->ended_by - MAX(at_least, 0);
}

struct occasion occasion_read(const struct perf_file *file, kernel_time_t span, GStringChunk *names)
{
	struct occasion occasion = {.host = read_text(file, PERF_FEATURE_HOSTNAME, names),
				    .release = read_text(file, PERF_FEATURE_OS_RELEASE, names),
				    .ended_by = last_write(file)};
	occasion.began_by = occasion_time_before_end(&occasion, span);
	return occasion;
}
