#include "exporter/export.h"

#include <inttypes.h>

#include "core/base/error.h"
#include "exporter/directory.h"
#include "exporter/losses.h"
#include "exporter/output.h"
#include "exporter/selection.h"

static const uint8_t *provide_bytes(void *binaries, const struct module *module, size_t *size)
{
	const struct binary *binary = binaries_find(binaries, module);
	return binary ? binary_bytes(binary, size) : NULL;
}

static bool provide_entry_point(void *binaries, const struct module *module, uint64_t offset)
{
	const struct binary *binary = binaries_find(binaries, module);
	return binary && binary_is_entry_point(binary, offset);
}

static bool provide_function_start(void *binaries, const struct module *module, uint64_t offset,
				   uint64_t *start)
{
	struct binary *binary = binaries_find(binaries, module);
	return binary && binary_function_start(binary, offset, start);
}

static bool decode_inputs(const struct export_options *options, struct binaries *binaries,
			  struct profile *profile, GError **error)
{
	struct code_provider code = {binaries, provide_bytes, provide_entry_point,
				     provide_function_start};
	struct decode_options decoding = {.code = &code,
					  .engine = options->engine,
					  .timeless = options->timeless,
					  .stacks = options->format->has_stacks ||
						    options->context_sensitive,
					  .calls = options->context_sensitive,
					  .workers = options->workers};
	for (const char *const *input = options->inputs; *input; input++)
		if (!decode_recording(*input, &decoding, profile, error))
			return false;
	profile_normalize(profile);
	return true;
}

static bool check_not_empty(const struct stats *stats, GError **error)
{
	if (stats->instructions)
		return true;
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

static bool write_stats(const char *path, const struct stats *stats, GError **error)
{
	if (!path)
		return true;
	g_autoptr(GString) json = g_string_new("");
	losses_write_stats(stats, json);
	return output_write(path, json, error);
}

static bool check_strictly(const struct stats *stats, GError **error)
{
	return !losses_count_errors(stats) || fail(error, ERROR_INPUT,
						   "trace was damaged or lacked its code, which "
						   "--strict forbids; mend the causes in "
						   "the warnings, or export without --strict");
}

static bool spares_inputs(const struct export_options *options, const char *output, GError **error)
{
	return output_spares(output, options->inputs, error) &&
	       output_spares(output, options->search.given, error);
}

static bool write_profiles(const struct export_options *options, const struct profile *profile,
			   struct binaries *binaries, GPtrArray *warnings, GError **error)
{
	g_autoptr(GPtrArray) modules = select_modules(profile, binaries, options, warnings, error);
	if (!modules)
		return false;
	struct writer_input input = {.profile = profile,
				     .binaries = binaries,
				     .modules = modules,
				     .warnings = warnings,
				     .gcc_version = options->gcc_version,
				     .context_sensitive = options->context_sensitive};
	if (options->output_dir)
		return directory_write(options, &input, error);
	g_autoptr(GString) contents = g_string_new("");
	return options->format->write(&input, contents, error) &&
	       output_write(options->output, contents, error);
}

bool export_run(const struct export_options *options, GPtrArray *warnings, GError **error)
{
	if (!spares_inputs(options, options->output, error) ||
	    !spares_inputs(options, options->stats_output, error))
		return false;
	g_autoptr(Binaries) binaries = binaries_new(&options->search, error);
	g_autoptr(Profile) profile = profile_new();
	if (!binaries || !decode_inputs(options, binaries, profile, error))
		return false;
	losses_describe(profile, binaries, warnings);
	if (!check_not_empty(&profile->stats, error) ||
	    !write_stats(options->stats_output, &profile->stats, error) ||
	    (options->strict && !check_strictly(&profile->stats, error)))
		return false;

	return write_profiles(options, profile, binaries, warnings, error);
}
