/* Each thread's call stack, as the return addresses that a sample gives. */
#pragma once

#include "decoder/branches/addresses.h"
#include "decoder/samples/raw_sample.h"

struct chains;

struct chains *chains_new(const struct machine *machine, const struct blocks *blocks);
void chains_free(struct chains *chains);

/* These enclose every segment of a thread. */
void chains_enter(struct chains *chains, const struct segment *segment);
void chains_leave(struct chains *chains);

/*
 * Gives the sample up to `room` callers of a step's block, as far out as they are known, and keeps
 * them in `callers`. Blocks have to be asked for in order.
 */
void chains_callers(struct chains *chains, size_t step, size_t block, struct addresses *addresses,
		    uint64_t *callers, size_t room, struct raw_sample *sample);
