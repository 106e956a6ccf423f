/* A sample's call stack, from whichever of perf's three kinds it was recorded with. */
#pragma once

#include "core/perf_data/sample.h"
#include "decoder/machine/machine.h"

/*
 * Fills an array of uint64_t with return addresses, innermost first. Code that was interrupted, and
 * made no call, is given as one past its address. False if the outer callers are known to be
 * missing.
 */
bool callers_find(const struct machine *machine, const struct space *space,
		  const struct perf_sample *sample, bool is_in_kernel, GArray *callers);
