#include "exporter/stacks/tree.h"

DEFINE_TABLE2(tree_children, uint64_t, origin_and_parent, const char *, name, uint32_t node);

struct grower {
	struct tree *tree;
	struct tree_children children;
};

const char *tree_name(struct tree *tree, const struct function *function)
{
	struct tree_names_entry *slot = tree_names_get(&tree->names, function);
	if (!slot->name) {
		const char *name = naming_get(tree->naming, function);
		g_autofree char *escaped = tree->style.escape ? tree->style.escape(name) : NULL;
		slot->name = g_string_chunk_insert_const(tree->strings, escaped ?: name);
	}
	return slot->name;
}

/* Returns the node that an inline stack leads to from `parent`. */
static uint32_t descend(struct grower *grower, uint32_t parent, const struct frame *frame,
			uint32_t module)
{
	if (frame->caller)
		parent = descend(grower, parent, frame->caller, module);
	struct tree_node child = {.parent = parent,
				  .name = tree_name(grower->tree, frame->function),
				  .function = frame->function};
	if (grower->tree->style.keeps_origins) {
		child.module = module;
		child.is_inlined = frame->caller;
	}
	uint64_t origin = child.module << 1 | child.is_inlined;
	struct tree_children_entry *slot =
		tree_children_get(&grower->children, origin << 32 | parent, child.name);
	if (!slot->node) {
		slot->node = grower->tree->nodes->len;
		g_array_append_val(grower->tree->nodes, child);
	}
	return slot->node;
}

static uint32_t enter(struct grower *grower, uint32_t parent, const struct place *place)
{
	return descend(grower, parent, place->frame, location_module(place->location));
}

static uint32_t enter_thread(struct tree *tree, uint32_t thread)
{
	if (!tree->style.keeps_origins)
		return TREE_ROOT;
	struct tree_node node = {.parent = TREE_ROOT, .thread = thread};
	return g_array_append_val(tree->nodes, node)->len - 1;
}

static void add_stacks(struct grower *grower, const struct stacks *stacks)
{
	const struct places *places = &stacks->places;
	/* Sampling leaves callers under which nothing ran. */
	bool *is_used = g_new0(bool, stacks->callers->len);
	ARRAY_FOREACH(const struct sample, sample, stacks->samples)
		for (uint32_t i = sample->caller; !is_used[i]; i = stacks_caller(stacks, i)->parent)
			is_used[i] = true;

	uint32_t *node_of = g_new0(uint32_t, stacks->callers->len);
	for (uint32_t i = 0; i < stacks->callers->len; i++) {
		const struct caller *caller = stacks_caller(stacks, i);
		if (!is_used[i])
			continue;
		if (stacks_is_root(stacks, i))
			node_of[i] = enter_thread(grower->tree, caller->thread);
		else
			node_of[i] = enter(grower, node_of[caller->parent],
					   places_at(places, caller->place));
	}
	ARRAY_FOREACH(const struct sample, sample, stacks->samples) {
		uint32_t leaf =
			enter(grower, node_of[sample->caller], places_at(places, sample->place));
		struct tree_node *node =
			&g_array_index(grower->tree->nodes, struct tree_node, leaf);
		for (int value = 0; value < VALUE_KINDS; value++)
			node->values[value] += sample->values[value];
	}
	g_free(is_used);
	g_free(node_of);
}

struct tree *tree_new(struct stacks *stacks, struct tree_style style)
{
	struct tree *tree = g_new(struct tree, 1);
	tree->nodes = g_array_set_size(ARRAY_OF(struct tree_node), TREE_ROOT + 1);
	tree->strings = g_string_chunk_new(4096);
	tree->style = style;
	tree->naming = naming_new(&stacks->places, style.keeps_origins);
	tree_names_init(&tree->names);
	struct grower grower = {.tree = tree};
	tree_children_init(&grower.children);
	add_stacks(&grower, stacks);
	tree_children_clear(&grower.children);
	return tree;
}

void tree_free(struct tree *tree)
{
	g_array_unref(tree->nodes);
	naming_free(tree->naming);
	tree_names_clear(&tree->names);
	g_string_chunk_free(tree->strings);
	g_free(tree);
}
