/* The tree of function names, in which stacks that differ only in lines meet. */
#pragma once

#include "exporter/stacks/naming.h"
#include "exporter/stacks/stacks.h"

enum {
	TREE_ROOT = 0,
};

struct tree_node {
	uint32_t parent;  /* it precedes its children */
	uint32_t thread;  /* in a thread's own node, its index into the profile's threads */
	const char *name; /* equal names are the same pointer */
	const struct function *function; /* one of those that have the name */
	uint64_t values[VALUE_KINDS];	 /* of what ran here, not in the children */

	/* 0 unless the tree keeps origins. */
	uint32_t module;
	bool is_inlined;
};

struct tree_style {
	char *(*escape)(const char *name); /* returns a new string; or NULL */

	/*
	 * Binaries and inlined copies have nodes of their own, and the root's children are the
	 * threads, which have no name or function.
	 */
	bool keeps_origins;
};

DEFINE_TABLE(tree_names, const struct function *, function, const char *name);

struct tree {
	GArray *nodes; /* of struct tree_node; the root has no name */

	struct tree_style style;
	struct naming *naming;
	struct tree_names names;
	GStringChunk *strings;
};

struct tree *tree_new(struct stacks *stacks, struct tree_style style);
void tree_free(struct tree *tree);

/* The name that the nodes of this function have. It must be of one of the stacks' places. */
const char *tree_name(struct tree *tree, const struct function *function);

typedef struct tree Tree;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tree, tree_free)

static inline const struct tree_node *tree_at(const struct tree *tree, uint32_t index)
{
	return &g_array_index(tree->nodes, struct tree_node, index);
}
