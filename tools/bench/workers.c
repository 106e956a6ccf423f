/*
 * Times decoding alone with one worker and with two, in turns: from the first report of progress
 * to the last, which leaves out starting the process, the side band and the writer.
 */
#include <glib.h>
#include <stdio.h>

#include "library/trace2prof.h"

enum {
	RUNS = 21
};

struct timing {
	int64_t first, last; /* in microseconds */
};

static void note_time(void *data, G_GNUC_UNUSED uint64_t done, G_GNUC_UNUSED uint64_t total)
{
	struct timing *timing = data;
	timing->last = g_get_monotonic_time();
	timing->first = timing->first ?: timing->last;
}

/* In microseconds, or -1 on failure. */
static int64_t time_decoding(const char *recording, const char *symfs, int workers)
{
	struct timing timing = {0};
	struct trace2prof_input input = {.size = sizeof(input),
					 .paths = (const char *[]){recording, NULL},
					 .symfs = symfs,
					 .jobs = workers,
					 .progress = note_time,
					 .progress_data = &timing};
	struct trace2prof_output output = {sizeof(output), "/dev/null", .format = "ranges"};
	struct trace2prof_session *session = trace2prof_session_new();
	bool failed = trace2prof_export(session, &input, &output);
	if (failed)
		fprintf(stderr, "bench-workers: %s\n", trace2prof_error(session));
	trace2prof_session_free(session);
	return failed ? -1 : timing.last - timing.first;
}

static int compare_times(const void *left, const void *right)
{
	int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
	return (a > b) - (a < b);
}

static double median_seconds(int64_t times[RUNS])
{
	qsort(times, RUNS, sizeof(*times), compare_times);
	size_t middle = RUNS / 2;
	return times[middle] / 1e6;
}

int main(int argc, char **argv)
{
	if (argc != 3) {
		fputs("Usage: bench-workers RECORDING SYMFS\n", stderr);
		return 2;
	}
	int64_t times[2][RUNS];
	for (int run = 0; run < RUNS; run++) {
		for (int workers = 1; workers <= 2; workers++) {
			times[workers - 1][run] = time_decoding(argv[1], argv[2], workers);
			if (times[workers - 1][run] < 0)
				return 1;
		}
	}
	double one = median_seconds(times[0]), two = median_seconds(times[1]);
	printf("Decoding takes %.3f s with -j 1 and %.3f s with -j 2: %.2f times as fast.\n", one,
	       two, one / two);
	return 0;
}
