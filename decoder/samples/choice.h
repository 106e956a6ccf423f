/* Which of a recording's events the profile is made from. */
#pragma once

#include "decoder/options/options.h"
#include "decoder/perf/recording.h"

/*
 * Returns a new array of the struct perf_event whose samples count, which is empty if the trace
 * counts or there is nothing. Marks them in `summary`, which has to list the events already.
 */
GPtrArray *choose_events(const struct recording *recording, const struct decode_options *options,
			 struct summary *summary, GError **error);

/* The event that wrote the recording's trace, or NULL. */
const struct perf_event *trace_event(const struct recording *recording);
