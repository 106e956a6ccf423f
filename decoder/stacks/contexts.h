/* Grows the profile's tree of calling contexts. */
#pragma once

#include "core/base/table.h"
#include "core/profile/profile.h"

struct contexts {
	struct profile *profile;
	struct table children; /* by site and parent */
};

void contexts_init(struct contexts *contexts, struct profile *profile);
void contexts_clear(struct contexts *contexts);

uint32_t contexts_add_child(struct contexts *contexts, uint32_t parent, location_t site);

/* The context that a call at `site` leads to, or for NOWHERE, untraced frames. */
static inline uint32_t contexts_child(struct contexts *contexts, uint32_t parent, location_t site)
{
	const struct slot *slot = table_find_hot(&contexts->children, site, (uint64_t)parent + 1);
	return G_LIKELY(slot) ? slot->extra : contexts_add_child(contexts, parent, site);
}
