/* The samples of a trace, one by one and in time order. */
#pragma once

#include "decoder/branches/listener.h"
#include "library/inputs/input.h"

/*
 * Hands the listener what `options->decoding.itrace` asks for from the one input, and warns of what
 * was lost. Given binaries select the processes that map one of them. Fails, and says why, if there
 * was not a single sample.
 */
bool stream_samples(const struct input_options *options, struct binaries *binaries,
		    struct sample_listener *listener, GPtrArray *warnings, GError **error);
