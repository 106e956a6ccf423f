/* Decodes a trace into the samples that `options->itrace` asks for. */
#pragma once

#include "decoder/options/options.h"
#include "decoder/perf/recording.h"
#include "decoder/workers/source.h"

/* Fails if the recording, with the chosen `events`, has no trace to cut samples from. */
bool branches_check_input(const struct recording *recording, const GPtrArray *events,
			  GError **error);

/*
 * The samples go to `options->listener` in time order, or without one, into the profile.
 * `recording` is NULL for a snapshot folder.
 */
bool branches_decode(struct source *source, const struct recording *recording,
		     const struct machine *machine, const struct decode_options *options,
		     struct profile *profile, struct summary *summary, GError **error);
