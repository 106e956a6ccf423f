#include "library/inputs/input.h"

#include <inttypes.h>
#include <malloc.h>

#include "core/base/error.h"
#include "core/profile/columns.h"
#include "core/profile/merge.h"
#include "core/profile/periods.h"
#include "core/profile/stored/stored.h"
#include "decoder/samples/event_names.h"
#include "exporter/common/losses.h"
#include "library/inputs/code.h"
#include "library/inputs/file.h"
#include "library/inputs/function_name.h"
#include "library/inputs/modules.h"
#include "library/inputs/ranges.h"

enum {
	/* One follows the calls, which takes longer than decoding. More would only take memory. */
	WORKERS_FOR_LOG = 2,
	ROWS_AT_ONCE = 512 /* of stored counts; they stay in the fastest cache on their way */
};

struct summing {
	const struct input_options *options;
	const struct decode_options *decoding;
	struct binaries *binaries;
	struct profile *sum;
	struct merge *merge;
};

static void add_ids(GString *text, const char *option, const GArray *ranges)
{
	if (!ranges)
		return;
	g_string_append_printf(text, " %s ", option);
	ARRAY_FOREACH(const struct id_range, range, ranges) {
		g_string_append_printf(text, "%" PRId32, range->first);
		if (range->last != range->first)
			g_string_append_printf(text, "-%" PRId32, range->last);
		g_string_append_c(text, ',');
	}
	g_string_truncate(text, text->len - 1);
}

static void add_itrace(GString *text, const struct itrace *itrace)
{
	g_string_append_printf(text, " --itrace i%" PRIu64 "i", itrace->period);
	if (itrace->branch_depth)
		g_string_append_printf(text, "l%zu", itrace->branch_depth);
	if (itrace->stack_depth)
		g_string_append_printf(text, "g%zu", itrace->stack_depth);
	if (itrace->skip)
		g_string_append_printf(text, "s%" PRIu64, itrace->skip);
}

/* The options that leave out part of a recording, such as "--pid 7 --cpu 0-3"; or "". */
static char *selection_text(const struct decode_options *options)
{
	const struct scope *scope = &options->scope;
	GString *text = g_string_new("");
	add_ids(text, "--pid", scope->pids);
	add_ids(text, "--tid", scope->tids);
	if (scope->names) {
		g_autofree char *names = g_strjoinv(",", scope->names);
		g_string_append_printf(text, " --comm %s", names);
	}
	add_ids(text, "--cpu", scope->cpus);
	excerpt_describe(&options->excerpt, text);
	if (options->event)
		g_string_append_printf(text, " --event %s", options->event);
	if (itrace_has_samples(&options->itrace))
		add_itrace(text, &options->itrace);
	return g_strchug(g_string_free(text, false));
}

static bool is_wanted(const struct list *list, const struct decode_options *decoding)
{
	if (list->offset == offsetof(struct profile, context_calls) && !decoding->calls)
		return false;
	return list->has_stacks ? decoding->stacks : decoding->flat;
}

/* Leaves what a decoder would have given. */
static void drop_unwanted(struct profile *part, const struct decode_options *decoding)
{
	LISTS_FOREACH(list)
		if (!is_wanted(list, decoding))
			g_array_set_size(*list_rows(list, part), 0);
	if (!decoding->stacks)
		g_array_set_size(part->threads, 0);
}

static bool read_ranges(const struct summing *summing, GBytes *text, struct profile *part,
			GError **error)
{
	const char *const *given = summing->options->search.given;
	const char *only_binary = given && given[0] && !given[1] ? given[0] : NULL;
	return ranges_text_parse(text, only_binary, part, error) &&
	       ranges_profile_complete(part, summing->decoding->code, error);
}

static bool check_options_apply(const struct decode_options *decoding, GError **error)
{
	if (itrace_has_samples(&decoding->itrace))
		return fail(error, ERROR_UNSUPPORTED,
			    "it holds only sums, from which no samples can be cut; name the "
			    "recording of the trace");
	if (follows_calls(decoding))
		return fail(
			error, ERROR_UNSUPPORTED,
			"it holds only sums, with no single calls and no order in time; name the "
			"recording of the trace");
	return scope_takes_all(&decoding->scope) ||
	       fail(error, ERROR_UNSUPPORTED,
		    "it is already summed over threads and CPUs; use --pid, --tid, --comm "
		    "and --cpu on the recordings that it is made from");
}

static bool check_event(const char *wanted, const char *counted, GError **error)
{
	return !wanted || (counted && event_names_agree(wanted, counted)) ||
	       fail(error, ERROR_INPUT, "it counts only %s; drop --event, or name the recordings",
		    counted ?: "a trace");
}

/* Of stored counts, `reader` then has further rows. */
static bool read_counted(const struct summing *summing, const char *path, enum input_kind kind,
			 struct profile *part, struct stored_reader **reader, GError **error)
{
	if (!check_options_apply(summing->decoding, error))
		return false;
	g_autoptr(GBytes) bytes =
		kind == INPUT_COUNTS ? read_whole(path, error) : read_text(path, error);
	if (!bytes)
		return false;
	struct cursor file = cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
	if (kind == INPUT_COUNTS)
		*reader = stored_open(file, part, error);
	if (kind == INPUT_COUNTS ? !*reader : !read_ranges(summing, bytes, part, error))
		return false;
	drop_unwanted(part, summing->decoding);
	return check_event(summing->decoding->event, part->event, error);
}

/* Adds what only this machine, today, knows of the modules. */
static void describe_modules(const struct summing *summing, struct profile *part)
{
	bool is_stored = summing->options->is_stored;
	if (is_stored)
		generated_code_name(part, summing->binaries);
	builds_identify(part, summing->binaries, is_stored);
}

static bool add_stored_rows(const struct summing *summing, struct stored_reader *reader,
			    struct profile *part, GError **error)
{
	LISTS_FOREACH(list)
		while (is_wanted(list, summing->decoding) && stored_rows_left(reader, list)) {
			if (!stored_read_rows(reader, list, ROWS_AT_ONCE, error))
				return false;
			periods_multiply(part);
			if (!merge_add_rows(summing->merge, part, error))
				return false;
		}
	return true;
}

static bool name_input(const char *path, GError **error)
{
	g_prefix_error(error, "%s: ", g_str_equal(path, "-") ? "standard input" : path);
	return false;
}

static bool add_input(struct summing *summing, const char *path, uint64_t weight,
		      struct summary *summary, GError **error)
{
	g_autoptr(Profile) part = profile_new();
	g_autoptr(StoredReader) reader = NULL;
	enum input_kind kind = summary->kind = input_kind_of(path);
	if (kind == INPUT_UNKNOWN &&
	    !decode_recording(path, summing->decoding, part, summary, error))
		return false;
	if (kind != INPUT_UNKNOWN && !read_counted(summing, path, kind, part, &reader, error))
		return name_input(path, error);
	if (kind != INPUT_COUNTS)
		describe_modules(summing, part);
	if (kind == INPUT_UNKNOWN) {
		g_autofree char *selection = selection_text(summing->decoding);
		profile_add_selection(part, selection);
	}
	periods_multiply(part);
	return ((summary->problem || event_check_summable(summing->sum, part->event, error)) &&
		merge_add(summing->merge, part, weight, error) &&
		(!reader || add_stored_rows(summing, reader, part, error))) ||
	       name_input(path, error);
}

/* The sum is the same whether the inputs are recordings or counts made from those. */
static bool inputs_sum(const struct input_options *options, const struct decode_options *decoding,
		       struct binaries *binaries, struct profile *empty, GPtrArray *summaries,
		       GError **error)
{
	g_autoptr(Merge) merge = merge_new(empty);
	struct summing summing = {options, decoding, binaries, empty, merge};
	for (size_t i = 0; options->paths[i]; i++) {
		g_autoptr(Summary) summary = summary_new();
		if (!add_input(&summing, options->paths[i],
			       options->weights ? options->weights[i] : 1, summary, error))
			return false;
		if (summaries)
			g_ptr_array_add(summaries, g_steal_pointer(&summary));
	}
	if (!options->is_stored) {
		if (!builds_check(&empty->modules, binaries, error))
			return false;
		correct_instruction_sets(empty->ranges, &empty->modules, decoding->code);
		correct_instruction_sets(empty->context_ranges, &empty->modules, decoding->code);
	}
	merge_finish(merge);
	periods_divide(empty);
	if (!options->is_stored)
		periods_weigh_samples(empty);
	return decoding->stacks || !empty->ranges->len || !empty->samples->len ||
	       fail(error, ERROR_INPUT,
		    "samples with branch stacks and samples without them cannot be summed in this "
		    "format; export each kind on its own");
}

/* A sum would renumber the modules and threads that the log refers to. */
static bool read_for_log(const struct input_options *options, const struct decode_options *decoding,
			 struct profile *empty, GError **error)
{
	const char *path = options->paths[0];
	if (input_kind_of(path) != INPUT_UNKNOWN && !check_options_apply(decoding, error))
		return name_input(path, error);
	g_autoptr(Summary) summary = summary_new();
	g_autofree char *selection = selection_text(decoding);
	profile_add_selection(empty, selection);
	struct decode_options following = *decoding;
	if (decoding->engine != ENGINE_REFERENCE)
		following.workers = MIN(decoding->workers, WORKERS_FOR_LOG);
	bool is_read = decode_recording(path, &following, empty, summary, error);
	malloc_trim(0); /* a timeline's text is too large to reuse the workers' memory */
	return is_read;
}

static bool check_calls_can_be_followed(const struct input_options *options, GError **error)
{
	const struct decode_options *decoding = &options->decoding;
	if (follows_calls(decoding) && itrace_has_samples(&decoding->itrace))
		return fail(
			error, ERROR_USAGE,
			"a timeline, --within and --time need the whole trace, and not samples cut "
			"from it; use export without --itrace");
	if ((decoding->log || decoding->excerpt.call) && options->paths[1])
		return fail(error, ERROR_USAGE,
			    "single calls come from one recording; name only one");
	return !decoding->log || !options->weights || options->weights[0] == 1 ||
	       fail(error, ERROR_USAGE, "a weight is only for inputs that are summed; drop it");
}

bool input_decode(const struct input_options *options, struct binaries *binaries,
		  struct profile *profile, GPtrArray *summaries, GPtrArray *warnings,
		  GError **error)
{
	struct code_provider code = code_from_binaries(binaries);
	struct decode_options decoding = options->decoding;
	decoding.code = &code;
	decoding.warnings = warnings;
	g_auto(FunctionName) within = function_name_of(decoding.excerpt.within, binaries);
	g_auto(FunctionName) logged = function_name_of(options->function, binaries);
	decoding.excerpt.filter = within.text ? &within.filter : NULL;
	decoding.logged = decoding.log ? &logged.filter : NULL;
	bool is_summed = check_calls_can_be_followed(options, error) &&
			 (decoding.log ? read_for_log(options, &decoding, profile, error)
				       : inputs_sum(options, &decoding, binaries, profile,
						    summaries, error));
	if (!binaries_check_unchanged(binaries, error) || !is_summed)
		return false;
	losses_describe(profile, binaries, warnings);
	g_autoptr(GPtrArray) ran = modules_that_ran(profile);
	binaries_warn(binaries, ran, profile->stats.instructions, warnings);
	return function_name_check(&within, error) && function_name_check(&logged, error);
}

bool input_check_not_empty(const struct input_options *options, const struct profile *profile,
			   GError **error)
{
	const struct stats *stats = &profile->stats;
	if (itrace_has_samples(&options->decoding.itrace) && stats->instructions && !stats->samples)
		return fail(error, ERROR_EMPTY,
			    "the trace's %" PRIu64 " instructions give no sample; shorten the "
			    "period in --itrace, or skip fewer samples",
			    stats->instructions);
	if (stats->instructions || stats->samples || profile->ranges->len ||
	    profile->context_ranges->len)
		return true;
	if (!excerpt_takes_all(&options->decoding.excerpt) && !stats->loss[LOSS_MISSING_CODE]) {
		g_autofree char *selection = selection_text(&options->decoding);
		return fail(
			error, ERROR_EMPTY,
			"nothing ran in what %s selects; `trace2prof calls` and a timeline show "
			"what ran when",
			selection);
	}
	if (!scope_takes_all(&options->decoding.scope) && !stats->loss[LOSS_MISSING_CODE])
		return fail(error, ERROR_EMPTY,
			    "nothing that --pid, --tid, --comm and --cpu select could be decoded; "
			    "`trace2prof report` lists the threads and CPUs");
	if (stats->loss[LOSS_MISSING_CODE])
		return fail(error, ERROR_EMPTY,
			    "nothing could be decoded, because the traced binaries were not found; "
			    "give their root with --symfs, or each with --binary");
	if (losses_count_errors(stats))
		return fail(error, ERROR_EMPTY,
			    "nothing could be decoded, because all trace was lost; mend the causes "
			    "in the warnings and record again");
	return fail(error, ERROR_EMPTY,
		    "the %" PRIu64 " bytes of trace hold no instructions after a synchronization "
		    "point; record for longer, with a larger buffer or a wider filter",
		    stats->trace_bytes);
}

bool input_is_spared(const struct input_options *options, const char *output, enum output_kind kind,
		     GError **error)
{
	const struct binary_search *search = &options->search;
	return output_spares(output, options->paths, error) &&
	       output_spares(output, options->listings, error) &&
	       output_spares(output, (const char *[]){search->vmlinux, NULL}, error) &&
	       output_spares(output, (const char *[]){search->kallsyms, NULL}, error) &&
	       output_spares(output, search->given, error) &&
	       output_may_replace(output, kind, error);
}
