#include "recorder/recorder.h"

#include <errno.h>

#include "core/base/error.h"
#include "core/output/draft.h"
#include "core/output/overwrite.h"
#include "recorder/command/program.h"
#include "recorder/emulator/emulator.h"
#include "recorder/perf/native.h"

static bool make_request(struct request *request, const struct record_options *options,
			 GError **error)
{
	const char *output = options->output ?: "perf.data";
	*request = (struct request){
		.command = options->command,
		.output = options->take_part ? NULL : output,
		.take_part = options->take_part,
		.part_data = options->part_data,
		.dry_run = options->dry_run,
		.emulate = options->emulate || options->only,
		.only = options->only,
		.tell = options->tell,
		.sysroot = options->sysroot ?: g_getenv("QEMU_LD_PREFIX"),
	};
	if (!options->command && !options->pids)
		return fail(error, ERROR_USAGE, "no program to record; name one, or give --pid");
	if (g_str_equal(output, "-"))
		return fail(error, ERROR_USAGE,
			    "standard output is the program's, so -o must name a file");
	if (options->take_part && !draft_is_possible(output))
		return fail(error, ERROR_OUTPUT,
			    "cannot write %s: %s; choose another output with -o", output,
			    g_strerror(errno));
	return output_may_replace(output, options->take_part ? OUTPUT_COUNTS : OUTPUT_RECORDING,
				  error) &&
	       (!options->strobe || strobing_parse(&request->strobing, options->strobe, error));
}

static bool make_perf_options(struct perf_options *perf, const struct record_options *options,
			      GError **error)
{
	*perf = (struct perf_options){.pids = options->pids, .snapshot = options->snapshot};
	if (options->pids && options->command && options->duration)
		return fail(
			error, ERROR_USAGE,
			"with --pid, a command only says how long to record, so leave out either "
			"it or --duration");
	perf->source = options->source ? perf_source_named(options->source, error) : NULL;
	return (!options->source || perf->source) &&
	       (!options->buffers || buffers_parse(&perf->buffers, options->buffers, error)) &&
	       (!options->pids || pids_check(options->pids, error)) &&
	       (!options->duration || seconds_parse(&perf->seconds, options->duration, error));
}

/* One of the given options that QEMU cannot follow, or NULL. */
static const char *option_for_perf(const struct record_options *options)
{
	return options->source	   ? "--source"
	       : options->buffers  ? "-m"
	       : options->pids	   ? "--pid"
	       : options->duration ? "--duration"
	       : options->snapshot ? "--snapshot"
				   : NULL;
}

bool record(const struct record_options *options, int *status, GPtrArray *warnings, GError **error)
{
	const char *for_perf = option_for_perf(options);
	if (for_perf && (options->emulate || options->only))
		return fail(error, ERROR_USAGE,
			    "%s is for recording with perf, so it excludes --emulate and --only",
			    for_perf);
	struct request request;
	struct perf_options perf;
	if (!make_perf_options(&perf, options, error) || !make_request(&request, options, error))
		return false;
	bool is_native =
		options->pids || (!request.emulate && !program_is_foreign(request.command[0]));
	if (is_native && options->take_part)
		return fail(
			error, ERROR_USAGE,
			"only QEMU's trace can be counted as it comes; add --emulate, or record "
			"first and then run `trace2prof export -f counts`");
	if (is_native)
		return record_natively(&request, &perf, status, warnings, error);
	if (for_perf)
		return fail(error, ERROR_USAGE,
			    "%s is for another architecture, and only QEMU can record it, so leave "
			    "out %s",
			    request.command[0], for_perf);
	return record_emulated(&request, status, warnings, error);
}

bool record_error_is_usage(const GError *error)
{
	return g_error_matches(error, ERROR_DOMAIN, ERROR_USAGE);
}
