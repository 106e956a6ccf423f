#include "decoder/branches/branches.h"

#include "core/base/error.h"
#include "decoder/branches/sampler.h"
#include "decoder/branches/sorter.h"
#include "decoder/samples/choice.h"
#include "decoder/samples/tally.h"
#include "decoder/workers/workers.h"

enum {
	SORTING_ROOM = 64 << 20
};

bool branches_check_input(const struct recording *recording, const GPtrArray *events,
			  GError **error)
{
	if (events->len && recording->buffers->len)
		return fail(error, ERROR_USAGE,
			    "--event chooses samples that perf took, and not the trace; drop it");
	return (!events->len && recording->trace_kind != TRACE_ARM_SPE) ||
	       fail(error, ERROR_UNSUPPORTED,
		    "the recording holds samples already, and no CoreSight or Intel PT trace to "
		    "cut them from; read it with `perf script`, or `trace2prof export` without "
		    "--itrace");
}

static struct trace_facts facts_of(const struct recording *recording, const struct summary *summary)
{
	const struct perf_event *event = recording ? trace_event(recording) : NULL;
	return (struct trace_facts){
		.arch = summary->kind == INPUT_INTEL_PT ? "x86_64" : "aarch64",
		.is_timed = recording && perf_events_are_timed(recording->file),
		.has_cpus = !summary->per_thread,
		.traces_user = !event || !event->attr.exclude_user,
		.traces_kernel = !event || !event->attr.exclude_kernel,
	};
}

struct tally_listener {
	struct sample_listener listener;
	struct tally *tally;
};

static bool count(struct sample_listener *listener, G_GNUC_UNUSED enum sample_kind kind,
		  const struct raw_sample *sample)
{
	tally_add(((struct tally_listener *)listener)->tally, sample);
	return true;
}

static bool decode_into_profile(struct source *source, const struct machine *machine,
				const struct decode_options *options, struct profile *profile,
				struct summary *summary, GError **error)
{
	struct sampling sampling = {.event = "instructions",
				    .has_branch_stacks = options->itrace.branch_depth > 1};
	struct tally_listener counter = {{.take = count},
					 tally_new(sampling, machine, options, profile, NULL)};
	struct sink *sink = sampler_new(machine, options, &counter.listener, &profile->stats);
	bool decoded = workers_decode(source, sink, machine, options, profile, summary, error);
	tally_finish(counter.tally);
	return decoded;
}

bool branches_decode(struct source *source, const struct recording *recording,
		     const struct machine *machine, const struct decode_options *options,
		     struct profile *profile, struct summary *summary, GError **error)
{
	struct sample_listener *listener = options->listener;
	if (!listener)
		return decode_into_profile(source, machine, options, profile, summary, error);

	g_autoptr(Summary) described = summary_new();
	source->describe(source, described);
	struct trace_facts facts = facts_of(recording, described);
	if (!listener->begin(listener, &facts, error))
		return false;
	bool records_overlap =
		described->has_timestamps && !source->clock->valid && source->buffers->len > 1;
	struct sample_listener *sorter =
		sorter_new(machine, records_overlap ? SORTING_ROOM : 0, listener);
	struct sink *sink = sampler_new(machine, options, sorter, &profile->stats);
	bool decoded = workers_decode(source, sink, machine, options, profile, summary, error);
	sorter->end(sorter);
	listener->end(listener);
	return decoded;
}
