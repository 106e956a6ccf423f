/*
 * Puts each thread's segments back in the order in which they ran, though they come from many
 * CPUs, and says how each joins the one before.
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
 * Visits what is left, finishes the sink and frees the timeline. Tells the profile of the gaps, and
 * whether it is whole as far as the flow shows.
 */
void timeline_finish(struct timeline *timeline, struct profile *profile);
