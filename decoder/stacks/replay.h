/* Counts by calling context, as each thread's segments are replayed with its stack at hand. */
#pragma once

#include "decoder/decoder.h"
#include "decoder/flow/sink.h"

/* When it finishes, it stores the counts in the profile. */
struct sink *replay_new(const struct machine *machine, const struct decode_options *options,
			struct profile *profile);
