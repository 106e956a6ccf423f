/*
 * Replays each thread's segments with its true stack at hand. That gives the exact totals of the
 * call graph, and counts by calling context: exact ones while they fit the budget, else a sample.
 */
#pragma once

#include "decoder/graph/sink.h"
#include "decoder/options/options.h"

/* When it finishes, it stores the counts in the profile. `trace_size` is in bytes. */
struct sink *replay_new(const struct machine *machine, const struct decode_options *options,
			uint64_t trace_size, struct profile *profile);
