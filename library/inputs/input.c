#include "library/inputs/input.h"

#include <inttypes.h>

#include "core/base/error.h"
#include "exporter/common/losses.h"
#include "library/export/selection.h"
#include "library/inputs/code.h"
#include "library/inputs/sum.h"

bool input_decode(const struct input_options *options, struct binaries *binaries,
		  struct profile *profile, GPtrArray *summaries, GPtrArray *warnings,
		  GError **error)
{
	struct code_provider code = code_from_binaries(binaries);
	struct decode_options decoding = options->decoding;
	decoding.code = &code;
	decoding.warnings = warnings;
	bool is_summed = inputs_sum(options, &decoding, binaries, profile, summaries, error);
	if (!binaries_check_unchanged(binaries, error) || !is_summed)
		return false;
	losses_describe(profile, binaries, warnings);
	g_autoptr(GPtrArray) ran = modules_that_ran(profile);
	binaries_warn(binaries, ran, profile->stats.instructions, warnings);
	return true;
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
