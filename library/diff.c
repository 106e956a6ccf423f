/* trace2prof_diff: checks the options, decodes both inputs, and writes what changed. */
#include "library/diff/diff.h"

#include "core/base/error.h"
#include "core/output/output.h"
#include "exporter/common/diagnosis.h"
#include "exporter/common/json.h"
#include "exporter/common/losses.h"
#include "exporter/flame/flamegraph.h"
#include "library/inputs/modules.h"
#include "library/options.h"
#include "library/session.h"

struct compared_run {
	const char *paths[2];
	struct parsed_input parsed;
	struct diff_side side;
	GPtrArray *warnings, *modules;
};

static void run_clear(struct compared_run *run)
{
	g_clear_pointer(&run->modules, g_ptr_array_unref);
	g_clear_pointer(&run->side.profile, profile_free);
	g_clear_pointer(&run->side.binaries, binaries_free);
	g_ptr_array_unref(run->warnings);
	parsed_input_clear(&run->parsed);
}

static bool check_options(const struct trace2prof_input *input,
			  const struct trace2prof_output *output, GError **error)
{
	if (!input->paths || g_strv_length((char **)input->paths) != 2)
		return fail(error, ERROR_USAGE,
			    "two inputs are compared; name the old one and then the new one");
	if (input->weights && *input->weights)
		return fail(error, ERROR_USAGE,
			    "a weight is only for inputs that are summed; drop it");
	if (!g_strv_contains((const char *[]){"text", "json", "flamegraph", NULL}, output->format))
		return fail(
			error, ERROR_USAGE,
			"a comparison has no format \"%s\"; choose one of text, json, flamegraph",
			output->format);
	return output->path || !g_str_equal(output->format, "flamegraph") ||
	       fail(error, ERROR_USAGE, "no output is named; add -o FILE");
}

static bool parse_run(struct compared_run *run, struct trace2prof_input input, const char *output,
		      GError **error)
{
	input.size = sizeof(input);
	input.paths = run->paths;
	run->side.path = run->paths[0];
	return input_parse(&run->parsed, &input, error) &&
	       input_is_spared(&run->parsed.options, output, OUTPUT_DERIVED, error);
}

static bool decode_run(struct compared_run *run, bool has_stacks, GError **error)
{
	struct input_options *options = &run->parsed.options;
	options->decoding.stacks = options->decoding.calls = true;
	options->decoding.threads = has_stacks;
	options->decoding.max_stacks = has_stacks ? DEFAULT_MAX_STACKS : 0;
	run->side.profile = profile_new();
	run->side.binaries = binaries_new(&options->search, error);
	if (!run->side.binaries || !input_decode(options, run->side.binaries, run->side.profile,
						 NULL, run->warnings, error))
		return false;
	run->modules = modules_that_ran(run->side.profile);
	if (input_check_not_empty(options, run->side.profile, error))
		return true;
	g_prefix_error(error, "%s: ", run->side.path);
	return false;
}

static struct writer_input for_writers(const struct compared_run *run)
{
	return (struct writer_input){run->side.profile, run->side.binaries, run->modules,
				     run->warnings, .max_stacks = DEFAULT_MAX_STACKS};
}

static bool write_comparison(const struct compared_run runs[2], const json_t *diff,
			     const char *format, GString *out, GError **error)
{
	struct writer_input old = for_writers(&runs[0]), new = for_writers(&runs[1]);
	if (g_str_equal(format, "flamegraph"))
		return write_flamegraph_diff(&old, &new, out, error);
	diagnose_missing_binaries(&old);
	diagnose_missing_binaries(&new);
	if (g_str_equal(format, "json"))
		json_append_document(diff, out);
	else
		diff_write_text(diff, out);
	return true;
}

/* Work that was lost would pass for work that was saved. */
static bool check_strictly(const struct diff_side *side, GError **error)
{
	return !losses_count_errors(&side->profile->stats) ||
	       fail(error, ERROR_INPUT,
		    "the total of %s is too low, as trace was lost or lacked its code, so it "
		    "cannot be held to a threshold; mend the causes in the warnings",
		    side->path);
}

static bool compare(struct compared_run runs[2], const struct trace2prof_input *input,
		    const struct trace2prof_output *output, double *percent, GError **error)
{
	const char *path = output->path ?: "-";
	bool has_stacks = g_str_equal(output->format, "flamegraph");
	if (!parse_run(&runs[0], *input, path, error) ||
	    !parse_run(&runs[1], *input, path, error) || !output_check_writable(path, error) ||
	    !decode_run(&runs[0], has_stacks, error) || !decode_run(&runs[1], has_stacks, error))
		return false;
	const struct diff_side *old = &runs[0].side, *new = &runs[1].side;
	json_auto_t *diff = diff_make(old, new, error);
	if (!diff)
		return false;
	if (old->profile->is_whole != new->profile->is_whole)
		warn(runs[old->profile->is_whole].warnings,
		     "it is only part of a run, while the other input is a whole one; record both "
		     "in the same way");
	if (percent)
		*percent = json_real_value(json_object_get(diff, "percent"));
	g_autoptr(GString) out = g_string_new("");
	return (!output->strict || (check_strictly(old, error) && check_strictly(new, error))) &&
	       write_comparison(runs, diff, output->format, out, error) &&
	       binaries_check_unchanged(old->binaries, error) &&
	       binaries_check_unchanged(new->binaries, error) && output_write(path, out, error);
}

static void diff(struct trace2prof_session *session, const struct trace2prof_input *input,
		 struct trace2prof_output *output, double *percent)
{
	output->format = output->format ?: "text";
	if (!check_options(input, output, &session->error))
		return;
	struct compared_run runs[2];
	for (size_t i = 0; i < G_N_ELEMENTS(runs); i++)
		runs[i] = (struct compared_run){{input->paths[i]},
						.warnings = g_ptr_array_new_with_free_func(g_free)};
	compare(runs, input, output, percent, &session->error);
	for (size_t i = 0; i < G_N_ELEMENTS(runs); i++) {
		for (size_t j = 0; j < runs[i].warnings->len; j++)
			warn(session->warnings, "%s: %s", input->paths[i],
			     (char *)g_ptr_array_index(runs[i].warnings, j));
		run_clear(&runs[i]);
	}
}

enum trace2prof_status trace2prof_diff(struct trace2prof_session *session,
				       const struct trace2prof_input *input,
				       const struct trace2prof_output *output, double *percent)
{
	session_begin_writing(session);
	struct trace2prof_input whole_input = {0};
	struct trace2prof_output whole_output = {0};
	if (sized_copy(&whole_input, sizeof(whole_input), input, "trace2prof_input",
		       &session->error) &&
	    sized_copy(&whole_output, sizeof(whole_output), output, "trace2prof_output",
		       &session->error))
		diff(session, &whole_input, &whole_output, percent);
	return session_end(session);
}
