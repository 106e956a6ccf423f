/* The second pass over a recording of SAMPLE records. */
#pragma once

#include "decoder/options/options.h"
#include "decoder/perf/recording.h"

/* Adds the samples of `events`, a nonempty array of struct perf_event, to the profile. */
void samples_decode(const struct recording *recording, GPtrArray *events,
		    const struct machine *machine, const struct decode_options *options,
		    struct profile *profile, struct summary *summary);
