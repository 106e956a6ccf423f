/* Each thread's call stack, as the return addresses that a sample gives. */
#pragma once

#include "decoder/branches/addresses.h"
#include "decoder/flow/sink.h"

struct chains;

struct chains *chains_new(const struct machine *machine);
void chains_free(struct chains *chains);

/* These enclose every segment of a thread. */
void chains_enter(struct chains *chains, const struct segment *segment,
		  const struct run *const *steps, enum join join);
void chains_leave(struct chains *chains);

/*
 * Writes up to `room` callers of a step's block, innermost first, and returns their number. Steps
 * have to be asked for in order.
 */
size_t chains_callers(struct chains *chains, size_t step, size_t block, struct addresses *addresses,
		      uint64_t *callers, size_t room);
