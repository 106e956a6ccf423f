#include "decoder/stacks/contexts.h"

enum {
	MAX_CONTEXTS = 4 << 20 /* beyond it, a new call stays in its caller's context */
};

void contexts_init(struct contexts *contexts, struct profile *profile)
{
	contexts->profile = profile;
	table_init(&contexts->children);
}

void contexts_clear(struct contexts *contexts)
{
	table_clear(&contexts->children);
}

/*
 * A call site that is already on the stack leads back to the context it led to then. Otherwise a
 * function that calls itself twice would have a context for every call it ever made.
 */
static bool find_recursion(const struct profile *profile, location_t site, uint32_t *index)
{
	for (;;) {
		const struct context *context = profile_context(profile, *index);
		if (context->kind == CONTEXT_THREAD)
			return false;
		if (context->site == site)
			return true;
		*index = context->parent;
	}
}

static uint32_t choose_child(struct profile *profile, uint32_t parent, location_t site)
{
	if (site == NOWHERE && profile_context(profile, parent)->kind == CONTEXT_GAP)
		return parent;
	if (site == NOWHERE)
		return profile_add_context(profile, parent, CONTEXT_GAP, NOWHERE);
	uint32_t outer = parent;
	bool recursive = find_recursion(profile, site, &outer);
	if (!recursive && profile->contexts->len < MAX_CONTEXTS)
		return profile_add_context(profile, parent, CONTEXT_CALL, site);
	profile->recursion_folded = true;
	return recursive ? outer : parent;
}

uint32_t contexts_add_child(struct contexts *contexts, uint32_t parent, location_t site)
{
	uint32_t child = choose_child(contexts->profile, parent, site);
	table_add(&contexts->children, site, (uint64_t)parent + 1)->extra = child;
	return child;
}
