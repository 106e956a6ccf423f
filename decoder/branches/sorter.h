/*
 * Puts samples in time order, and keeps each thread's own order. Samples arrive in the order of the
 * trace's timestamps. Where those do not convert, a sample has the time of its AUX record, and the
 * records of several CPUs overlap.
 */
#pragma once

#include "decoder/branches/listener.h"

/*
 * Returns a listener that passes samples on to the `take` of `next`, with up to `room` bytes of
 * them waiting. One that comes too late for its place gets the time of the sample before it. It has
 * no `begin`, and its `end` passes on what is left and frees it.
 */
struct sample_listener *sorter_new(const struct machine *machine, size_t room,
				   struct sample_listener *next);
