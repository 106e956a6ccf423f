#include "recorder/recorder.h"

#include "core/base/error.h"
#include "core/output/overwrite.h"
#include "recorder/command/program.h"
#include "recorder/emulator/emulator.h"
#include "recorder/perf/native.h"

static bool make_request(struct request *request, const struct record_options *options,
			 GError **error)
{
	*request = (struct request){
		.command = options->command,
		.output = options->output ?: "perf.data",
		.dry_run = options->dry_run,
		.emulate = options->emulate || options->only,
		.only = options->only,
		.tell = options->tell,
		.sysroot = options->sysroot ?: g_getenv("QEMU_LD_PREFIX"),
	};
	if (!options->command)
		return fail(error, ERROR_USAGE, "no program to record");
	if (g_str_equal(request->output, "-"))
		return fail(error, ERROR_USAGE,
			    "standard output is the program's, so -o must name a file");
	if (options->source && request->emulate)
		return fail(error, ERROR_USAGE,
			    "--source chooses among this machine's sources, so it excludes "
			    "--emulate and --only");
	request->source = options->source ? perf_source_named(options->source, error) : NULL;
	return (!options->source || request->source) &&
	       output_may_replace(request->output, OUTPUT_RECORDING, error) &&
	       (!options->strobe || strobing_parse(&request->strobing, options->strobe, error));
}

bool record(const struct record_options *options, int *status, GPtrArray *warnings, GError **error)
{
	struct request request;
	if (!make_request(&request, options, error))
		return false;
	if (!request.emulate && !program_is_foreign(request.command[0]))
		return record_natively(&request, status, warnings, error);
	if (request.source)
		return fail(error, ERROR_USAGE,
			    "%s is for another architecture, and only QEMU can record it, so leave "
			    "out --source",
			    request.command[0]);
	return record_emulated(&request, status, warnings, error);
}

bool record_error_is_usage(const GError *error)
{
	return g_error_matches(error, ERROR_DOMAIN, ERROR_USAGE);
}
