/*
 * Puts each thread's segments back in the order in which they ran, though they come from many
 * CPUs, and says how each joins the one before.
 */
#pragma once

#include "decoder/flow/path.h"

enum join {
	JOIN_FIRST,   /* the thread's first segment */
	JOIN_RESUMES, /* where the thread stopped */
	JOIN_HANDLER, /* in the kernel's handler for the exception that stopped it */
	JOIN_GAP,     /* anywhere else */
};

typedef void segment_fn(void *self, const struct segment *segment, const struct run *const *steps,
			enum join join);

struct timeline;

/* `visit` may be NULL, and then the paths need no steps. */
struct timeline *timeline_new(const struct machine *machine, segment_fn *visit, void *self);

/* Takes the path. No segment of a later path may have an order below `horizon`. */
void timeline_add(struct timeline *timeline, struct path *path, uint64_t horizon);

/* Visits what is left, frees the timeline, and returns the number of gaps. */
uint64_t timeline_finish(struct timeline *timeline);
