/* Follows each thread's instructions and taken branches, and cuts samples from them. */
#pragma once

#include "decoder/branches/listener.h"
#include "decoder/graph/sink.h"
#include "decoder/options/options.h"

/*
 * Cuts what `options->itrace` asks for from what `options->scope` takes, and counts the
 * instructions in `stats`. Samples go to the listener's `take` alone, with their segments' times.
 */
struct sink *sampler_new(const struct machine *machine, const struct decode_options *options,
			 struct sample_listener *listener, struct stats *stats);
