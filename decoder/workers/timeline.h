/*
 * Puts each thread's segments back in the order in which they ran, though they come from many
 * CPUs, and says how each joins the one before. The joins also show whether the trace is whole:
 * whether it has every thread from its start to its end.
 */
#pragma once

#include "core/profile/profile.h"
#include "decoder/graph/sink.h"

struct timeline;

/* `sink` may be NULL, and then the paths need no steps. */
struct timeline *timeline_new(const struct machine *machine, struct sink *sink);

/* Takes the path. No segment of a later path may have an order below `horizon`. */
void timeline_add(struct timeline *timeline, struct path *path, uint64_t horizon);

/*
 * Visits what is left, finishes the sink and frees the timeline. Sets the profile's number of gaps
 * and `is_whole`.
 */
void timeline_finish(struct timeline *timeline, struct profile *profile);
