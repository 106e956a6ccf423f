/* Folded stacks: a line `root;...;leaf count` for each distinct stack of names, in byte order. */
#include "exporter/common/diagnosis.h"
#include "exporter/common/writer.h"
#include "exporter/stacks/notes.h"
#include "exporter/stacks/tree.h"

#include <inttypes.h>

/* Replaces whatever a reader could take for the end of a frame or of a line. */
static char *frame_name(const char *name)
{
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

/*
 * What can follow a node's stack in a line: "name count", or "name;" on the way to a child.
 * Sorting the tokens of each node sorts the lines without holding them twice.
 */
struct token {
	uint32_t parent;
	uint32_t child; /* TREE_ROOT if the line ends here */
	char *text;
};

static int compare_tokens(const void *left, const void *right)
{
	const struct token *a = left, *b = right;
	return COMPARE(a->parent, b->parent) ?: strcmp(a->text, b->text);
}

static void token_clear(void *token)
{
	g_free(((struct token *)token)->text);
}

static GArray *sorted_tokens(const struct tree *tree)
{
	GArray *tokens = ARRAY_OF(struct token);
	g_array_set_clear_func(tokens, token_clear);
	bool *has_children = g_new0(bool, tree->nodes->len);
	for (uint32_t i = tree->nodes->len - 1; i > TREE_ROOT; i--) {
		const struct tree_node *node = tree_at(tree, i);
		has_children[node->parent] = true;
		if (node->values[VALUE_COUNT]) {
			char *text = g_strdup_printf("%s %" PRIu64 "\n", node->name,
						     node->values[VALUE_COUNT]);
			g_array_append_vals(tokens, &(struct token){node->parent, TREE_ROOT, text},
					    1);
		}
		if (has_children[i]) {
			char *text = g_strconcat(node->name, ";", NULL);
			g_array_append_vals(tokens, &(struct token){node->parent, i, text}, 1);
		}
	}
	g_free(has_children);
	g_array_sort(tokens, compare_tokens);
	return tokens;
}

/* How far the writing of a node's lines has come. */
struct visit {
	uint32_t next_token;
	size_t prefix_length;
};

static void write_lines(const struct tree *tree, GString *out)
{
	g_autoptr(GArray) sorted = sorted_tokens(tree);
	const struct token *tokens = (const struct token *)sorted->data;
	struct visit *visits = g_new0(struct visit, tree->nodes->len);
	for (uint32_t i = sorted->len; i--;)
		visits[tokens[i].parent].next_token = i;

	g_autoptr(GString) line = g_string_new("");
	for (uint32_t at = TREE_ROOT;;) {
		struct visit *visit = &visits[at];
		if (visit->next_token == sorted->len || tokens[visit->next_token].parent != at) {
			if (at == TREE_ROOT)
				break;
			at = tree_at(tree, at)->parent;
			continue;
		}
		const struct token *token = &tokens[visit->next_token++];
		g_string_append(g_string_truncate(line, visit->prefix_length), token->text);
		if (token->child) {
			at = token->child;
			visits[at].prefix_length = line->len;
		} else {
			g_string_append_len(out, line->str, line->len);
		}
	}
	g_free(visits);
}

bool write_folded(const struct writer_input *input, GString *out, GError **error)
{
	g_autoptr(Stacks) stacks = stacks_new(
		input->profile, input->binaries,
		(struct stacks_style){DETAIL_FUNCTIONS, .budget = input->max_stacks}, error);
	if (!stacks)
		return false;
	diagnose_missing_binaries(input);
	g_strfreev(stacks_notes(stacks, input)); /* the format has no comments */
	g_autoptr(Tree) tree = tree_new(stacks, (struct tree_style){.escape = frame_name});
	write_lines(tree, out);
	return true;
}
