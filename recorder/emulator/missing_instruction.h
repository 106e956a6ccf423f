/*
 * QEMU tells a plugin of no SIGILL. But it ends a block at an instruction that it does not know, so
 * a thread that cannot go on from a block with no other reason to end has met one.
 */
#pragma once

#include "exporter/perf_data/writer.h"
#include "recorder/command/architecture.h"

/*
 * A thread died, or left for a signal handler, in the last instruction of a block, at `address`.
 * Returns a new message, or NULL unless that is an instruction which QEMU may lack.
 */
char *explain_missing_instruction(const struct architecture *architecture,
				  const struct perf_mapping *mapping, uint64_t address);
