#include "exporter/stacks/notes.h"

static void describe_part(GString *text, const struct stacks *stacks, uint64_t part,
			  const char *loss)
{
	char share[G_ASCII_DTOSTR_BUF_SIZE]; /* the same in every locale */
	if (part)
		g_string_append_printf(text, "the coldest %s%% of the %s %s; ",
				       g_ascii_formatd(share, sizeof(share), "%.3g",
						       100.0 * part / stacks->pruning.total),
				       stacks->unit, loss);
}

char *stacks_describe_pruning(const struct stacks *stacks)
{
	const struct pruning *pruning = &stacks->pruning;
	if (!pruning->without_lines && !pruning->without_callers)
		return NULL;
	GString *text = g_string_new("Pruned for size: ");
	describe_part(text, stacks, pruning->without_lines, "have no line numbers");
	describe_part(text, stacks, pruning->without_callers,
		      "have [pruned] for their inner callers");
	return g_string_free(g_string_append(text, "each function's own total is exact."), false);
}

GStrv stacks_notes(const struct stacks *stacks, const struct profile *profile)
{
	g_autoptr(GStrvBuilder) notes = g_strv_builder_new();
	if (profile->recursion_folded)
		g_strv_builder_add(
			notes,
			"Recursion is folded: a call site that recurs in a stack is shown once.");
	g_autofree char *pruned = stacks_describe_pruning(stacks);
	if (pruned)
		g_strv_builder_add(notes, pruned);
	return g_strv_builder_end(notes);
}
