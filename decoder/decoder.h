/* From a recording to what ran. */
#pragma once

#include "decoder/options/options.h"

/*
 * Fills a new `profile` from a perf.data file, "-" or a snapshot folder, and describes it in
 * `summary`. Damage is no failure: it is counted in the profile's stats.
 */
bool decode_recording(const char *path, const struct decode_options *options,
		      struct profile *profile, struct summary *summary, GError **error);
