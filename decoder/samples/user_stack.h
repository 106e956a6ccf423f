/* Finds callers from the user registers and the copy of the stack that a sample brings. */
#pragma once

#include "core/perf_data/sample.h"
#include "decoder/machine/machine.h"

/*
 * Appends return addresses to an array of uint64_t, innermost first. The first is one past the
 * address at which user code was stopped. Adds nothing unless the code is x86-64 or A64. Returns
 * whether it reached the outermost frame.
 */
bool user_stack_unwind(const struct machine *machine, const struct space *space,
		       const struct perf_sample *sample, GArray *callers);

/*
 * If an A64 function has saved no frame, the chain of frame pointers skips its caller. Returns
 * its return address if the sample has the link register and that holds it; else 0.
 */
uint64_t user_stack_link(const struct machine *machine, const struct space *space,
			 const struct perf_sample *sample, uint64_t stopped_at);
