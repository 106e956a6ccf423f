/* Arm SPE, whose samples lie in trace buffers. */
#pragma once

#include "decoder/options/options.h"
#include "decoder/perf/recording.h"

/* Adds each record to the profile as a sample, and each taken branch among them as a branch too. */
bool spe_decode(const struct recording *recording, const struct machine *machine,
		const struct decode_options *options, struct profile *profile,
		struct summary *summary, GError **error);
