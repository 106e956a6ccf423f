#include "exporter/stacks/notes.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "exporter/common/diagnosis.h"
#include "exporter/common/losses.h"

#include <inttypes.h>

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

/* pprof prints its comments on a terminal, and they can hold paths and names. */
static void add_sentence(GStrvBuilder *notes, const char *clause)
{
	g_autofree char *sentence = g_strdup_printf("%c%s.", g_ascii_toupper(*clause), clause + 1);
	g_autofree char *safe = printable(sentence);
	g_strv_builder_add(notes, safe);
}

static void tell(GStrvBuilder *notes, GPtrArray *warnings, const char *clause)
{
	warn(warnings, "%s", clause);
	add_sentence(notes, clause);
}

GStrv stacks_notes(const struct stacks *stacks, const struct writer_input *input)
{
	const struct profile *profile = input->profile;
	GPtrArray *warnings = input->warnings;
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

GStrv stacks_omissions(const struct writer_input *input)
{
	const struct profile *profile = input->profile;
	g_autoptr(GPtrArray) clauses = g_ptr_array_new_with_free_func(g_free);
	for (size_t i = 0; i < profile->selections->len; i++)
		warn(clauses, "this shows only what was selected with %s",
		     (const char *)g_ptr_array_index(profile->selections, i));
	if (profile->selections->len == MAX_SELECTIONS)
		warn(clauses, "other inputs may have had other selections");
	losses_describe(profile, input->binaries, clauses);
	struct writer_input quiet = *input;
	quiet.warnings = clauses;
	diagnose_missing_binaries(&quiet);
	/* The gaps of a whole trace are the jumps to signal handlers and back. */
	if (profile->stats.gaps && !profile->is_whole)
		warn(clauses,
		     "the trace has gaps, and what ran in them is not counted (gaps: %" PRIu64 ")",
		     profile->stats.gaps);

	g_autoptr(GStrvBuilder) notes = g_strv_builder_new();
	for (size_t i = 0; i < clauses->len; i++)
		add_sentence(notes, g_ptr_array_index(clauses, i));
	return g_strv_builder_end(notes);
}
