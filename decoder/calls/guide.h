/* Follows every single call through a replay, to log them and to count only an excerpt. */
#pragma once

#include "core/calls/log.h"
#include "decoder/stacks/replay.h"

/* The replay frees it. */
struct guide *calls_guide_new(const struct machine *machine, const struct decode_options *options,
			      enum trace_clock clock, struct profile *profile);
