/* The tree of function names, in which stacks that differ only in lines or threads meet. */
#pragma once

#include "exporter/stacks/stacks.h"

enum {
	TREE_ROOT = 0,
};

struct tree_node {
	uint32_t parent;  /* it precedes its children */
	const char *name; /* equal names are the same pointer */
	uint64_t count;	  /* of what ran here, not in the children */

	/* 0 unless the tree keeps origins. */
	uint32_t module;
	bool is_inlined;
};

struct tree_style {
	char *(*escape)(const char *name); /* returns a new string; or NULL */
	bool keeps_origins; /* else a function's inlined copies are one node with it */
};

struct tree {
	GArray *nodes; /* of struct tree_node; the root has no name */
	GStringChunk *strings;
};

struct tree *tree_new(struct stacks *stacks, struct tree_style style);
void tree_free(struct tree *tree);

typedef struct tree Tree;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tree, tree_free)

static inline const struct tree_node *tree_at(const struct tree *tree, uint32_t index)
{
	return &g_array_index(tree->nodes, struct tree_node, index);
}
