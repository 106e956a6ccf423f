/* The whole way from recordings to a written profile. */
#include "library/export/export.h"

#include "core/base/error.h"
#include "core/calls/log.h"
#include "core/output/output.h"
#include "exporter/autofdo/estimate.h"
#include "exporter/common/losses.h"

static bool write_stats(const struct export_options *options, const struct stats *stats,
			GError **error)
{
	const char *path = options->stats_output;
	if (!path)
		return true;
	g_autoptr(GString) json = g_string_new("");
	losses_write_stats(stats, json);
	return directory_create_for(options, path, error) && output_write(path, json, error);
}

static bool check_strictly(const struct stats *stats, GError **error)
{
	if (!losses_count_errors(stats))
		return true;
	return fail(error, ERROR_INPUT,
		    "trace was damaged or lacked its code, which --strict forbids; mend the causes "
		    "in the warnings, or export without --strict");
}

static bool write_profiles(const struct export_options *options, struct profile *profile,
			   const struct call_log *log, struct binaries *binaries,
			   GPtrArray *warnings, GError **error)
{
	g_autoptr(GPtrArray) modules = select_modules(profile, binaries, options, warnings, error);
	if (!modules)
		return false;
	if (options->format->is_per_binary)
		estimate_from_samples(profile, binaries, modules, warnings);
	struct writer_input input = {.profile = profile,
				     .binaries = binaries,
				     .modules = modules,
				     .calls = log,
				     .warnings = warnings,
				     .max_stacks = options->input.decoding.max_stacks,
				     .gcc_version = options->gcc_version,
				     .context_sensitive = options->context_sensitive};
	if (options->output_dir)
		return directory_write(options, &input, error) &&
		       depfile_write(options, &input, error);
	g_autoptr(GString) contents = g_string_new("");
	bool is_made = options->format->write(&input, contents, error);
	return binaries_check_unchanged(binaries, error) && is_made &&
	       output_write(options->output, contents, error) &&
	       depfile_write(options, &input, error);
}

/* The folder of the profiles may be yet to come. */
static bool check_writable(const struct export_options *options, const char *path, GError **error)
{
	return (directory_holds(options, path) &&
		!g_file_test(options->output_dir, G_FILE_TEST_EXISTS)) ||
	       output_check_writable(path, error);
}

/* Decoding can take minutes, and a piped recording cannot be read again. */
static bool check_outputs(const struct export_options *options, GError **error)
{
	enum output_kind kind = options->format->is_stored ? OUTPUT_COUNTS : OUTPUT_DERIVED;
	return input_is_spared(&options->input, options->output, kind, error) &&
	       input_is_spared(&options->input, options->stats_output, OUTPUT_DERIVED, error) &&
	       depfile_check(options, error) && directory_check(options, error) &&
	       check_writable(options, options->output, error) &&
	       check_writable(options, options->stats_output, error) &&
	       check_writable(options, options->depfile, error);
}

bool export_run(const struct export_options *options, GPtrArray *warnings, GError **error)
{
	struct input_options input = options->input;
	input.decoding.stacks = options->format->has_stacks || options->context_sensitive;
	input.decoding.calls = options->format->has_calls || options->context_sensitive;
	input.decoding.time = input.decoding.threads = options->format->has_threads;
	input.decoding.exact_contexts = options->format->is_stored || options->context_sensitive;
	input.decoding.flat = options->format->is_stored || !input.decoding.stacks;
	if (options->format->has_call_graph) {
		input.decoding.stacks = input.decoding.calls = true;
		input.decoding.max_stacks = 0;
	}
	input.is_stored = options->format->is_stored;
	if (!check_outputs(options, error))
		return false;
	g_autoptr(CallLog) log = input.decoding.log =
		options->format->is_timeline
			? call_log_new(true, options->max_calls, MEASURE_ELAPSED)
			: NULL;
	g_autoptr(Binaries) binaries = binaries_new(&input.search, error);
	g_autoptr(Profile) profile = profile_new();
	return binaries && input_decode(&input, binaries, profile, NULL, warnings, error) &&
	       input_check_not_empty(&input, profile, error) &&
	       write_stats(options, &profile->stats, error) &&
	       (!options->strict || check_strictly(&profile->stats, error)) &&
	       write_profiles(options, profile, log, binaries, warnings, error);
}
