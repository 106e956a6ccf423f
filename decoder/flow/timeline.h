/*
 * Puts each thread's segments back in the order in which they ran, though they come from many
 * CPUs, and says how each joins the one before.
 */
#pragma once

#include "decoder/flow/sink.h"

struct timeline;

/* `sink` may be NULL, and then the paths need no steps. */
struct timeline *timeline_new(const struct machine *machine, struct sink *sink);

/* Takes the path. No segment of a later path may have an order below `horizon`. */
void timeline_add(struct timeline *timeline, struct path *path, uint64_t horizon);

/* Visits what is left, finishes the sink, frees the timeline, and returns the number of gaps. */
uint64_t timeline_finish(struct timeline *timeline);
