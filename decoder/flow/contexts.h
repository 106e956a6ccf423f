/* Counts by calling context: grows the profile's context tree and tallies the runs under it. */
#pragma once

#include "core/base/table.h"
#include "core/profile/profile.h"
#include "decoder/flow/runs.h"

struct contexts {
	struct profile *profile;
	struct table children; /* by site and parent */
	struct table visits;   /* by run and context */
	struct table totals;   /* by block and context; `extra` is its cycles */
};

void contexts_init(struct contexts *contexts, struct profile *profile);

/* The counts so far, by struct block and context. */
const struct table *contexts_totals(struct contexts *contexts);

/* Stores the counts in the profile, and frees the rest. */
void contexts_finish(struct contexts *contexts);

/* Cycles, and the instructions among which they are still to be shared equally. */
struct cycle_budget {
	uint64_t cycles, instructions;
};

/* Gives a run that starts in `context` its share. */
void contexts_spend(struct contexts *contexts, const struct run *run, uint32_t context,
		    struct cycle_budget *budget);

/* Counts steps, each of which starts in the context at its index. */
void contexts_visit(struct contexts *contexts, const struct run *const *steps,
		    const uint32_t *starts_in, size_t count);

uint32_t contexts_add_child(struct contexts *contexts, uint32_t parent, location_t site);

/* The context that a call at `site` leads to, or for NOWHERE, untraced frames. */
static inline uint32_t contexts_child(struct contexts *contexts, uint32_t parent, location_t site)
{
	const struct slot *slot = table_find_hot(&contexts->children, site, (uint64_t)parent + 1);
	return G_LIKELY(slot) ? slot->extra : contexts_add_child(contexts, parent, site);
}
