/* The calls that each context makes, and its jumps to the start of a function. */
#pragma once

#include "decoder/flow/contexts.h"
#include "decoder/flow/functions.h"

/* An indirect one, at the end of a run. `context` is that of the branch itself. */
struct entry {
	location_t target;
	uint32_t exit_number, context;
};

struct calls {
	struct table entries; /* counts, by target, and by the other two fields */
};

void calls_init(struct calls *calls);
void calls_add(struct calls *calls, const struct entry *entries, size_t count);

/* Adds the direct ones, stores all in the profile of `contexts`, and frees the rest. */
void calls_finish(struct calls *calls, struct contexts *contexts, struct functions *functions);
