/*
 * The mappings lie in a treap whose nodes are shared between spaces, and copied on the way to a
 * change. So a fork costs nothing, and a new version costs the logarithm of its size.
 */
#include "decoder/machine/space.h"

#include "core/profile/kinds.h"

struct space_node {
	struct mapping mapping;
	struct space_node *below, *above;
	uint32_t priority; /* no child has a higher one */
	uint32_t holders : 31;
	bool is_sealed : 1; /* as are all nodes under it */
};

static struct space_node *hold(struct space_node *node)
{
	if (node)
		node->holders++;
	return node;
}

static void release(struct space_node *node)
{
	if (!node || --node->holders)
		return;
	release(node->below);
	release(node->above);
	g_free(node);
}

/* Trades a node for one that may be changed. */
static struct space_node *own(struct space_node *node)
{
	if (node->holders == 1) {
		node->is_sealed = false;
		return node;
	}
	node->holders--;
	struct space_node copy = {node->mapping, hold(node->below), hold(node->above),
				  node->priority, .holders = 1};
	return g_memdup2(&copy, sizeof(copy));
}

/* Takes a tree apart, into the mappings that start before `address` and the rest. */
static void split(struct space_node *node, uint64_t address, struct space_node **below,
		  struct space_node **above)
{
	while (node) {
		node = own(node);
		if (node->mapping.extent.start < address) {
			*below = node;
			below = &node->above;
			node = node->above;
		} else {
			*above = node;
			above = &node->below;
			node = node->below;
		}
	}
	*below = *above = NULL;
}

static struct space_node *join(struct space_node *below, struct space_node *above)
{
	if (!below || !above)
		return below ?: above;
	if (below->priority > above->priority) {
		below = own(below);
		below->above = join(below->above, above);
		return below;
	}
	above = own(above);
	above->below = join(below, above->below);
	return above;
}

struct space *space_new(kernel_time_t since, const struct space *from)
{
	struct space space = {since, from ? hold(from->root) : NULL};
	return g_memdup2(&space, sizeof(space));
}

void space_free(void *pointer)
{
	struct space *space = pointer;
	release(space->root);
	g_free(space);
}

const struct mapping *space_next(const struct space *space, uint64_t address)
{
	const struct mapping *found = NULL;
	for (const struct space_node *node = space->root; node;) {
		if (mapping_end(&node->mapping) <= address) {
			node = node->above;
		} else {
			found = &node->mapping;
			node = found->extent.start > address ? node->below : NULL;
		}
	}
	return found;
}

const struct mapping *space_find(const struct space *space, uint64_t address)
{
	const struct mapping *next = space_next(space, address);
	return next && next->extent.start <= address ? next : NULL;
}

static bool same_code(const struct mapping *a, const struct mapping *b)
{
	return a->module == b->module && mapping_offset(a, 0) == mapping_offset(b, 0);
}

/* A jitdump says what anonymous memory holds, which replaces nothing that could be read. */
static bool explains(const struct mapping *new, const struct mapping *old)
{
	return path_names_jitdump(new->module->path) && module_kind(old->module) == MODULE_JIT &&
	       !path_names_jitdump(old->module->path);
}

bool space_conflicts(const struct space *space, const struct mapping *mapping)
{
	for (const struct mapping *old = space_next(space, mapping->extent.start);
	     old && old->extent.start < mapping_end(mapping);
	     old = space_next(space, mapping_end(old)))
		if (!same_code(old, mapping) && !explains(mapping, old))
			return true;
	return false;
}

/* Adds the part of a mapping from `start` to `end`, if there is one, above all of `tree`. */
static struct space_node *append(struct space_node *tree, const struct mapping *mapping,
				 uint64_t start, uint64_t end)
{
	if (start >= end)
		return tree;
	struct space_node node = {
		{{start, end - start, mapping_offset(mapping, start)}, mapping->module, NULL},
		.priority = g_random_int(),
		.holders = 1};
	return join(tree, g_memdup2(&node, sizeof(node)));
}

void space_map(struct space *space, const struct mapping *mapping)
{
	/* These are copies, as the nodes in which they lie may go. */
	const struct mapping new = *mapping;
	uint64_t start = new.extent.start, end = mapping_end(&new);
	const struct mapping low = *(space_find(space, start) ?: &new);
	const struct mapping high = *(space_find(space, end - 1) ?: &new);

	struct space_node *below, *rest, *replaced, *above;
	split(space->root, low.extent.start, &below, &rest);
	split(rest, end, &replaced, &above);
	release(replaced);
	below = append(below, &low, low.extent.start, start);
	below = append(below, &new, start, end);
	below = append(below, &high, end, mapping_end(&high));
	space->root = join(below, above);
}

static void seal(struct space_node *node, region_fn *region_of, void *self)
{
	for (; node && !node->is_sealed; node = node->above) {
		seal(node->below, region_of, self);
		node->mapping.region = region_of(self, &node->mapping);
		node->is_sealed = true;
	}
}

void space_seal(struct space *space, region_fn *region_of, void *self)
{
	seal(space->root, region_of, self);
}
