/* A tree of calling contexts, which all threads share. Context 0 is its root. */
#pragma once

#include "core/base/table.h"
#include "core/profile/profile.h"

DEFINE_TABLE2(context_children, location_t, site, uint32_t, parent, uint32_t context);
DEFINE_TABLE2(stored_contexts, uint32_t, node, uint32_t, root, uint32_t context);

struct contexts {
	GArray *nodes;
	struct context_children children;
	size_t limit; /* of the nodes; beyond it, a new call goes directly under a gap */
	bool has_collapsed;

	struct stored_contexts stored; /* the profile's contexts, by thread and node */
};

void contexts_init(struct contexts *contexts, size_t limit);
void contexts_clear(struct contexts *contexts);

uint32_t contexts_add_child(struct contexts *contexts, uint32_t parent, location_t site);

/*
 * The context that a call at `site` leads to, or for NOWHERE, unknown frames. A cycle of sites that
 * repeats at once is kept once.
 */
static inline uint32_t contexts_child(struct contexts *contexts, uint32_t parent, location_t site)
{
	const struct context_children_entry *slot =
		context_children_find_hot(&contexts->children, site, parent);
	return G_LIKELY(slot) ? slot->context : contexts_add_child(contexts, parent, site);
}

/* Returns the same context in the profile, under a thread's `root`, and adds it if it is new. */
uint32_t contexts_store(struct contexts *contexts, uint32_t context, struct profile *profile,
			uint32_t root);
