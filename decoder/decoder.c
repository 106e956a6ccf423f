#include "decoder/decoder.h"

#include "core/base/error.h"
#include "decoder/branches/branches.h"
#include "decoder/calls/guide.h"
#include "decoder/coresight/coresight.h"
#include "decoder/perf/recording.h"
#include "decoder/pt/pt.h"
#include "decoder/samples/choice.h"
#include "decoder/samples/samples.h"
#include "decoder/spe/spe.h"
#include "decoder/stacks/replay.h"
#include "decoder/workers/workers.h"

static bool check_has_trace(const struct recording *recording, const struct stats *stats,
			    GError **error)
{
	bool is_known = recording->trace_kind == TRACE_CORESIGHT ||
			recording->trace_kind == TRACE_INTEL_PT ||
			recording->trace_kind == TRACE_ARM_SPE;
	if (is_known && recording->buffers->len)
		return true;
	if (recording->file->data_is_cut)
		return fail(error, ERROR_INPUT,
			    "the file ends before its first trace; copy it again, or record again "
			    "and let perf finish");
	if (recording->file->features[SIMPLEPERF_FEATURE_DECODED_TRACE].size)
		return fail(
			error, ERROR_UNSUPPORTED,
			"simpleperf has replaced the trace with a branch list; record without "
			"--decode-etm, or export the text that `simpleperf inject` makes of it");
	/* There was trace and all of it is lost, which the caller reports like any other loss. */
	if (is_known && stats->loss[LOSS_MISSING_TRACE])
		return true;
	if (is_known)
		return fail(error, ERROR_EMPTY,
			    "tracing was set up, but the recording holds no trace; check the "
			    "filter and "
			    "the CoreSight sink, and with --snapshot send perf a SIGUSR2");
	if (stats->loss[LOSS_SIDE_BAND])
		return fail(error, ERROR_EMPTY,
			    "the kernel dropped every sample; record with a larger -m, or sample "
			    "less often");
	return fail(error, ERROR_UNSUPPORTED,
		    "the recording holds no CoreSight or Intel PT trace, and no samples; record "
		    "for longer, with `perf record -e cs_etm//u` or `-e intel_pt//u`, or with "
		    "`trace2prof record --emulate`");
}

static bool check_read_all(const GPtrArray *buffers, GError **error)
{
	for (size_t i = 0; i < buffers->len; i++)
		if (((const struct buffer *)g_ptr_array_index(buffers, i))->lacks_memory)
			return fail_for_memory(error,
					       "its trace between two synchronization points");
	return true;
}

static struct source *source_of(const struct recording *recording, const struct machine *machine,
				const struct decode_options *options, GError **error)
{
	return recording->trace_kind == TRACE_CORESIGHT
		       ? coresight_from_recording(recording, machine, options, error)
		       : pt_from_recording(recording, machine, options, error);
}

static bool read_source(struct worker_pool *pool, struct source *source, GError **error)
{
	return source && workers_read(pool, source, error) &&
	       check_read_all(source->buffers, error);
}

/* Each adds to the machine, and threads go on with the stacks that they had. */
static bool read_later_parts(struct worker_pool *pool, struct machine *machine,
			     const struct decode_options *options, struct stats *stats,
			     GError **error)
{
	for (const char *path;
	     options->next_part && (path = options->next_part(options->next_part_data));) {
		g_autoptr(Recording) part = recording_read(path, machine, stats, error);
		if (!part)
			return false;
		recording_warn(part, options->warnings);
		if (!part->buffers->len)
			continue;
		g_autoptr(Source) source = source_of(part, machine, options, error);
		if (!read_source(pool, source, error))
			return false;
	}
	return true;
}

/* NULL if plain counts will do. */
static struct sink *sink_for(const struct source *source, const struct machine *machine,
			     const struct decode_options *options, enum trace_clock clock,
			     struct profile *profile)
{
	if (!options->stacks && !follows_calls(options))
		return NULL;
	struct guide *guide =
		follows_calls(options) ? calls_guide_new(machine, options, clock, profile) : NULL;
	struct sink *sink =
		replay_new(machine, options, buffers_size(source->buffers), guide, profile);
	sink->wants_times = guide; /* so that threads take turns as their calls began */
	sink->wants_stamps = guide || (options->time && clock == CLOCK_MEASURED);
	return sink;
}

static bool decode_trace(struct source *source, const struct recording *recording,
			 struct machine *machine, const struct decode_options *options,
			 struct profile *profile, struct summary *summary, GError **error)
{
	if (itrace_has_samples(&options->itrace))
		return branches_decode(source, recording, machine, options, profile, summary,
				       error) &&
		       check_read_all(source->buffers, error);
	enum trace_clock clock = !source->clock->valid	       ? CLOCK_NONE
				 : summary->has_emulated_clock ? CLOCK_EMULATED
							       : CLOCK_MEASURED;
	if (clock == CLOCK_NONE &&
	    (bound_is_time(options->excerpt.from) || bound_is_time(options->excerpt.to)))
		return fail(error, ERROR_UNSUPPORTED,
			    "the trace has no time in seconds; give --time in instructions, as in "
			    "1000i,5000i");
	struct sink *sink = sink_for(source, machine, options, clock, profile);
	struct worker_pool *pool = workers_new(sink, machine, options, profile, summary);
	bool is_read = read_source(pool, source, error) &&
		       read_later_parts(pool, machine, options, &profile->stats, error);
	workers_finish(pool);
	return is_read;
}

/* A full buffer does not say how much it dropped, but samples of instructions count the whole run.
 */
static void say_what_share_was_kept(const struct recording *recording, const struct stats *stats,
				    const struct summary *summary,
				    const struct decode_options *options)
{
	const struct perf_event *trace = trace_event(recording);
	if (!trace || !stats->loss[LOSS_TRUNCATED] || summary->is_filtered ||
	    !scope_takes_all(&options->scope) || !excerpt_takes_all(&options->excerpt))
		return;
	double ran = 0;
	EVLIST_FOREACH(event, &recording->file->events) {
		const struct perf_event_attr *attr = &event->attr;
		if (attr->type == PERF_TYPE_HARDWARE && !attr->freq &&
		    (uint32_t)attr->config == PERF_COUNT_HW_INSTRUCTIONS &&
		    attr->exclude_kernel == trace->attr.exclude_kernel)
			ran += (double)event->samples * attr->sample_period;
	}
	if (stats->instructions && stats->instructions < ran)
		warn(options->warnings,
		     "the trace kept about %.3g%% of the %.3g instructions that ran, and they need "
		     "not be typical; for all of a long run, record branch samples",
		     100 * stats->instructions / ran, ran);
}

static bool decode_perf_data(const char *path, const struct decode_options *options,
			     struct machine *machine, struct profile *profile,
			     struct summary *summary, GError **error)
{
	g_autoptr(Recording) recording = recording_read(path, machine, &profile->stats, error);
	if (!recording)
		return false;
	recording_describe(recording, summary, options->warnings);
	g_autoptr(GPtrArray) events = choose_events(recording, options, summary, error);
	if (events && options->next_part &&
	    (events->len || recording->trace_kind == TRACE_ARM_SPE ||
	     itrace_has_samples(&options->itrace)))
		return fail(error, ERROR_UNSUPPORTED,
			    "only a whole CoreSight or Intel PT trace can be read in parts; give "
			    "each file as an input");
	if (events && itrace_has_samples(&options->itrace) &&
	    !branches_check_input(recording, events, error))
		return false;
	if (events && (events->len || recording->trace_kind == TRACE_ARM_SPE) &&
	    follows_calls(options))
		return fail(
			error, ERROR_UNSUPPORTED,
			"samples do not show where a call begins and ends, or all that ran in a "
			"span "
			"of time; record a CoreSight or Intel PT trace, or use `trace2prof record "
			"--emulate`");
	if (events && events->len) {
		samples_decode(recording, events, machine, options, profile, summary);
		return true;
	}
	if (!events || !check_has_trace(recording, &profile->stats, error))
		return false;
	if (recording->trace_kind == TRACE_ARM_SPE)
		return spe_decode(recording, machine, options, profile, summary, error);
	g_autoptr(Source) source = source_of(recording, machine, options, error);
	if (!source || !decode_trace(source, recording, machine, options, profile, summary, error))
		return false;
	say_what_share_was_kept(recording, &profile->stats, summary, options);
	return true;
}

static bool decode_snapshot(const char *path, const struct decode_options *options,
			    struct machine *machine, struct profile *profile,
			    struct summary *summary, GError **error)
{
	g_autoptr(Source) source = coresight_from_snapshot(path, machine, options, error);
	return source && decode_trace(source, NULL, machine, options, profile, summary, error);
}

/* Even a trace without gaps can lack code that ran, through losses or filters. */
static bool leaves_out_nothing(const struct decode_options *options, const struct stats *stats,
			       const struct summary *summary)
{
	for (int kind = 0; kind < LOSS_KINDS; kind++)
		if (stats->loss[kind])
			return false;
	return scope_takes_all(&options->scope) && excerpt_takes_all(&options->excerpt) &&
	       !itrace_has_samples(&options->itrace) && !summary->is_snapshot &&
	       !summary->is_filtered && !summary->is_strobed;
}

bool decode_recording(const char *path, const struct decode_options *options,
		      struct profile *profile, struct summary *summary, GError **error)
{
	g_autoptr(Machine) machine = machine_new(&profile->modules, options->code);
	g_autofree char *index = g_build_filename(path, "snapshot.ini", NULL);
	bool decoded = g_file_test(index, G_FILE_TEST_EXISTS)
			       ? decode_snapshot(path, options, machine, profile, summary, error)
			       : decode_perf_data(path, options, machine, profile, summary, error);
	profile->is_whole &= decoded && leaves_out_nothing(options, &profile->stats, summary);
	if (decoded)
		return true;
	if (options->is_lenient && summary->events->len) {
		summary->problem = g_strdup((*error)->message);
		g_clear_error(error);
		return true;
	}
	g_prefix_error(error, "%s: ", g_str_equal(path, "-") ? "standard input" : path);
	return false;
}
