#include "decoder/stacks/contexts.h"

enum {
	LONGEST_CYCLE = 32
};

struct context_node {
	location_t site;
	uint32_t parent;
	uint32_t stored; /* under the first thread that had it, or 0 */
};

static struct context_node *node_at(const struct contexts *contexts, uint32_t index)
{
	return &g_array_index(contexts->nodes, struct context_node, index);
}

void contexts_init(struct contexts *contexts, size_t limit)
{
	*contexts = (struct contexts){g_array_set_size(ARRAY_OF(struct context_node), 1),
				      .limit = limit};
	context_children_init(&contexts->children);
	stored_contexts_init(&contexts->stored);
}

void contexts_clear(struct contexts *contexts)
{
	g_array_unref(contexts->nodes);
	context_children_clear(&contexts->children);
	stored_contexts_clear(&contexts->stored);
}

/* Whether the `length` sites up to `a` are those up to `b`. */
static bool end_alike(const struct contexts *contexts, uint32_t a, uint32_t b, size_t length)
{
	for (; length; length--, a = node_at(contexts, a)->parent, b = node_at(contexts, b)->parent)
		if (!b || node_at(contexts, a)->site != node_at(contexts, b)->site)
			return false;
	return true;
}

/* If `site` would complete the second round of a cycle, returns the end of the first. Else 0. */
static uint32_t find_cycle(const struct contexts *contexts, uint32_t parent, location_t site)
{
	uint32_t end = parent;
	for (size_t length = 1; end && length <= LONGEST_CYCLE; length++) {
		const struct context_node *node = node_at(contexts, end);
		if (node->site == site && end_alike(contexts, parent, node->parent, length - 1))
			return end;
		end = node->parent;
	}
	return 0;
}

uint32_t contexts_add_child(struct contexts *contexts, uint32_t parent, location_t site)
{
	uint32_t child = find_cycle(contexts, parent, site);
	contexts->has_collapsed |= child && site != NOWHERE;
	const struct context_node *above = node_at(contexts, parent);
	bool is_outermost = !parent || (!above->parent && above->site == NOWHERE);
	if (!child && !is_outermost && contexts->nodes->len >= contexts->limit)
		return contexts_child(contexts, contexts_child(contexts, 0, NOWHERE), site);
	if (!child) {
		child = contexts->nodes->len;
		g_array_append_vals(contexts->nodes, &(struct context_node){site, parent, 0}, 1);
	}
	context_children_add(&contexts->children, site, parent)->context = child;
	return child;
}

/* 0 if it has not been stored. Most contexts belong to one thread, and need no table. */
static uint32_t find_stored(const struct contexts *contexts, uint32_t context,
			    const struct profile *profile, uint32_t root)
{
	uint32_t first = node_at(contexts, context)->stored;
	if (!first ||
	    profile_context(profile, first)->thread == profile_context(profile, root)->thread)
		return first;
	const struct stored_contexts_entry *slot =
		stored_contexts_find(&contexts->stored, context, root);
	return slot ? slot->context : 0;
}

uint32_t contexts_store(struct contexts *contexts, uint32_t context, struct profile *profile,
			uint32_t root)
{
	uint32_t stored = 0;
	g_autoptr(GArray) missing = NULL;
	for (; context && !(stored = find_stored(contexts, context, profile, root));
	     context = node_at(contexts, context)->parent) {
		missing = missing ?: ARRAY_OF(uint32_t);
		g_array_append_val(missing, context);
	}
	stored = stored ?: root;
	for (size_t i = missing ? missing->len : 0; i--;) {
		context = g_array_index(missing, uint32_t, i);
		struct context_node *node = node_at(contexts, context);
		stored = profile_add_context(profile, stored,
					     node->site == NOWHERE ? CONTEXT_GAP : CONTEXT_CALL,
					     node->site);
		if (node->stored)
			stored_contexts_add(&contexts->stored, context, root)->context = stored;
		else
			node->stored = stored;
	}
	return stored;
}
