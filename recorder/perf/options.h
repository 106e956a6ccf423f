/* What the user asked for that only perf can do. */
#pragma once

#include "recorder/perf/buffers.h"
#include "recorder/perf/sources.h"

struct perf_options {
	const struct perf_source *source; /* NULL for the best */
	struct buffers buffers;
	const char *pids; /* of running processes, with commas; or NULL */
	double seconds;	  /* after which to stop, or 0 */
	bool snapshot;
};

/* Each fails with a usage error. */
bool pids_check(const char *text, GError **error);
bool seconds_parse(double *seconds, const char *text, GError **error);
