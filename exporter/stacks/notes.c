#include "exporter/stacks/notes.h"

#include "core/base/error.h"

#define PROMISED_POINTS 0.3

static char *describe_sample(const struct stacks *stacks)
{
	char points[G_ASCII_DTOSTR_BUF_SIZE]; /* the same in every locale */
	g_ascii_formatd(points, sizeof(points), "%.1f",
			MAX(PROMISED_POINTS, 100 * stacks->error + 0.05));
	return g_strdup_printf(
		"there are more stacks than --max-stacks allows, so these are a fair "
		"sample of them: the total and each function's own total are exact, "
		"and inclusive shares are within %s percentage points",
		points);
}

static void tell(GStrvBuilder *notes, GPtrArray *warnings, const char *clause)
{
	warn(warnings, "%s", clause);
	g_autofree char *sentence = g_strdup_printf("%c%s.", g_ascii_toupper(*clause), clause + 1);
	g_strv_builder_add(notes, sentence);
}

GStrv stacks_notes(const struct stacks *stacks, const struct profile *profile, GPtrArray *warnings)
{
	g_autoptr(GStrvBuilder) notes = g_strv_builder_new();
	g_autofree char *sampled = stacks->is_sampled ? describe_sample(stacks) : NULL;
	if (sampled)
		tell(notes, warnings, sampled);
	if (profile->recursion_folded)
		tell(notes, warnings,
		     "counts of version 1 folded recursion, so some of these stacks lack callers; "
		     "export the counts again from their recordings");
	if (profile->cycles_collapsed)
		g_strv_builder_add(notes, "A cycle of calls that repeats at once is shown once.");
	if (stacks->is_cut)
		g_strv_builder_add(notes, "[...] stands for the middle of a very deep stack.");
	return g_strv_builder_end(notes);
}
