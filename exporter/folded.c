/* Folded stacks: a line of `root;...;leaf count` for each distinct stack of names, in byte order.
 */
#include "exporter/stacks/demangle.h"
#include "exporter/stacks/prune.h"
#include "exporter/writer.h"

#include <inttypes.h>

enum {
	ROOT = 0,
};

/* A node of the tree of names, in which equal stacks meet. */
struct node {
	uint32_t parent;
	const char *name;
	uint64_t count;
	bool has_children;
	uint32_t next_piece; /* while writing */
	size_t prefix_length;
};

struct tree {
	GArray *nodes;
	struct table children; /* by parent and name */
	struct table names;    /* by function */
	GStringChunk *strings;
};

static struct node *node_at(const struct tree *tree, uint32_t index)
{
	return &g_array_index(tree->nodes, struct node, index);
}

/* Replaces whatever a reader could take for the end of a frame or of a line. */
static char *frame_name(const char *symbol)
{
	g_autofree char *name = demangle(symbol);
	GString *safe = g_string_new(*name ? "" : "?");
	for (const char *at = name; *at; at = g_utf8_next_char(at)) {
		gunichar character = g_utf8_get_char(at);
		if (character == ';')
			character = ':';
		else if (g_unichar_iscntrl(character) ||
			 (character != ' ' && g_unichar_isspace(character)))
			character = '?';
		g_string_append_unichar(safe, character);
	}
	return g_string_free(safe, false);
}

/* Equal names are the same pointer. */
static const char *name_of(struct tree *tree, const struct function *function)
{
	struct slot *slot = table_get(&tree->names, (uintptr_t)function, 0);
	if (!slot->pointer) {
		g_autofree char *name = frame_name(function->name);
		slot->pointer = g_string_chunk_insert_const(tree->strings, name);
	}
	return slot->pointer;
}

/* Returns the node that an inline stack leads to from `parent`. */
static uint32_t descend(struct tree *tree, uint32_t parent, const struct frame *frame)
{
	if (frame->caller)
		parent = descend(tree, parent, frame->caller);
	struct node child = {.parent = parent, .name = name_of(tree, frame->function)};
	struct slot *slot = table_get(&tree->children, parent, (uintptr_t)child.name);
	if (!slot->count) {
		slot->count = tree->nodes->len;
		g_array_append_val(tree->nodes, child);
		node_at(tree, parent)->has_children = true;
	}
	return slot->count;
}

static void add_stacks(struct tree *tree, const struct stacks *stacks)
{
	const struct places *places = &stacks->places;
	g_autofree uint32_t *node_of = g_new(uint32_t, stacks->callers->len);
	for (uint32_t i = 0; i < stacks->callers->len; i++) {
		const struct caller *caller = stacks_caller(stacks, i);
		node_of[i] = stacks_is_root(stacks, i)
				     ? ROOT
				     : descend(tree, node_of[caller->parent],
					       places_at(places, caller->place)->frame);
	}
	ARRAY_FOREACH(const struct sample, sample, stacks->samples) {
		uint32_t leaf = descend(tree, node_of[sample->caller],
					places_at(places, sample->place)->frame);
		node_at(tree, leaf)->count += sample->values[VALUE_COUNT];
	}
}

/*
 * What can follow a node's stack in a line: "name count", or "name;" on the way to a child.
 * Sorting the pieces of each node sorts the lines without holding them twice.
 */
struct piece {
	uint32_t parent;
	uint32_t child; /* ROOT if the line ends here */
	char *text;
};

static int compare_pieces(const void *left, const void *right)
{
	const struct piece *a = left, *b = right;
	return COMPARE(a->parent, b->parent) ?: strcmp(a->text, b->text);
}

static void piece_clear(void *piece)
{
	g_free(((struct piece *)piece)->text);
}

static GArray *sorted_pieces(const struct tree *tree)
{
	GArray *pieces = ARRAY_OF(struct piece);
	g_array_set_clear_func(pieces, piece_clear);
	for (uint32_t i = ROOT + 1; i < tree->nodes->len; i++) {
		const struct node *node = node_at(tree, i);
		if (node->count) {
			char *text = g_strdup_printf("%s %" PRIu64 "\n", node->name, node->count);
			g_array_append_vals(pieces, &(struct piece){node->parent, ROOT, text}, 1);
		}
		if (node->has_children) {
			char *text = g_strconcat(node->name, ";", NULL);
			g_array_append_vals(pieces, &(struct piece){node->parent, i, text}, 1);
		}
	}
	g_array_sort(pieces, compare_pieces);
	return pieces;
}

static void write_lines(struct tree *tree, GString *out)
{
	g_autoptr(GArray) sorted = sorted_pieces(tree);
	const struct piece *pieces = (const struct piece *)sorted->data;
	for (uint32_t i = sorted->len; i--;)
		node_at(tree, pieces[i].parent)->next_piece = i;

	g_autoptr(GString) line = g_string_new("");
	for (uint32_t at = ROOT;;) {
		struct node *node = node_at(tree, at);
		if (node->next_piece == sorted->len || pieces[node->next_piece].parent != at) {
			if (at == ROOT)
				return;
			at = node->parent;
			continue;
		}
		const struct piece *piece = &pieces[node->next_piece++];
		g_string_append(g_string_truncate(line, node->prefix_length), piece->text);
		if (piece->child) {
			at = piece->child;
			node_at(tree, at)->prefix_length = line->len;
		} else {
			g_string_append_len(out, line->str, line->len);
		}
	}
}

bool write_folded(const struct writer_input *input, GString *out, GError **error)
{
	g_autoptr(Stacks) stacks =
		stacks_new(input->profile, input->binaries, DETAIL_FUNCTIONS, error);
	if (!stacks)
		return false;
	struct pruning pruning = stacks_prune(stacks, SAMPLE_BUDGET);
	char *note = pruning_describe(&pruning);
	if (note)
		g_ptr_array_add(input->warnings, note);

	struct tree tree = {ARRAY_OF(struct node), .strings = g_string_chunk_new(4096)};
	g_array_set_size(tree.nodes, ROOT + 1);
	table_init(&tree.children);
	table_init(&tree.names);
	add_stacks(&tree, stacks);
	write_lines(&tree, out);
	g_array_unref(tree.nodes);
	table_clear(&tree.children);
	table_clear(&tree.names);
	g_string_chunk_free(tree.strings);
	return true;
}
