#include "library/report/report.h"

#include "core/base/error.h"
#include "exporter/common/json.h"
#include "exporter/common/losses.h"

static const char *const sources[] = {
	[INPUT_UNKNOWN] = "none",
	[INPUT_CORESIGHT] = "coresight",
	[INPUT_INTEL_PT] = "intel_pt",
	[INPUT_ARM_SPE] = "arm_spe",
	[INPUT_BRANCH_SAMPLES] = "branch_samples",
	[INPUT_SAMPLES] = "samples",
	[INPUT_COUNTS] = "counts",
	[INPUT_RANGES] = "ranges",
};

static json_t *describe_mode(const struct summary *summary)
{
	if (summary->kind == INPUT_UNKNOWN || summary->kind == INPUT_COUNTS ||
	    summary->kind == INPUT_RANGES)
		return json_null();
	return json_pack("{sb sb sb sb sb sb sb}", "per_thread", summary->per_thread, "timestamps",
			 summary->has_timestamps, "emulated_clock", summary->has_emulated_clock,
			 "cycle_counts", summary->has_cycle_counts, "return_compression",
			 summary->compresses_returns, "snapshot", summary->is_snapshot, "filtered",
			 summary->is_filtered);
}

static json_t *list_events(const struct summary *summary)
{
	json_t *list = json_array();
	ARRAY_FOREACH(const struct event_summary, event, summary->events)
		json_array_append_new(list, json_pack("{so so sb}", "name", json_text(event->name),
						      "samples", json_count(event->samples), "used",
						      event->is_chosen));
	return list;
}

static json_t *describe_stream(const struct stream_summary *stream)
{
	const struct stats *stats = &stream->stats;
	uint64_t skipped = stats_bytes_lost(stats) - stats->loss[LOSS_MISSING_TRACE];
	json_t *object = json_pack(
		"{so so so}", "cpu", json_id(stream->cpu), "tid", json_id(stream->tid),
		"decoded_bytes", json_count(stats->trace_bytes - MIN(skipped, stats->trace_bytes)));
	json_object_update_new(object, losses_stats_json(stats));
	/* These are counted by thread, and a thread moves between streams. */
	json_object_del(object, "instructions");
	json_object_del(object, "gaps");
	return object;
}

static json_t *describe_input(const char *path, const struct summary *summary)
{
	json_t *streams = json_array();
	ARRAY_FOREACH(const struct stream_summary, stream, summary->streams)
		json_array_append_new(streams, describe_stream(stream));
	return json_pack("{so ss ss? so so so so}", "path", json_text(path), "source",
			 sources[summary->kind], "protocol", summary->protocol, "mode",
			 describe_mode(summary), "problem", json_text(summary->problem), "events",
			 list_events(summary), "streams", streams);
}

static json_t *list_texts(const GPtrArray *texts)
{
	json_t *list = json_array();
	for (size_t i = 0; i < texts->len; i++)
		json_array_append_new(list, json_text(g_ptr_array_index(texts, i)));
	return list;
}

/* Why export would fail, unless an input has its own reason. */
static json_t *explain_emptiness(const struct input_options *options, const struct profile *profile,
				 const GPtrArray *summaries)
{
	for (size_t i = 0; i < summaries->len; i++)
		if (((const struct summary *)g_ptr_array_index(summaries, i))->problem)
			return json_null();
	g_autoptr(GError) reason = NULL;
	return input_check_not_empty(options, profile, &reason) ? json_null()
								: json_text(reason->message);
}

json_t *report_make(const struct input_options *options, GError **error)
{
	struct input_options input = *options;
	input.decoding.stacks = input.decoding.calls = input.decoding.time = true;
	input.decoding.max_stacks = 0; /* a trace's totals need none */
	input.decoding.is_lenient = true;
	g_autoptr(Binaries) binaries = binaries_new(&input.search, error);
	g_autoptr(Profile) profile = profile_new();
	g_autoptr(GPtrArray) summaries = g_ptr_array_new_with_free_func(summary_free);
	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
	if (!binaries || !input_decode(&input, binaries, profile, summaries, warnings, error))
		return NULL;

	json_t *inputs = json_array();
	g_autoptr(GPtrArray) advice = g_ptr_array_new_with_free_func(g_free);
	for (size_t i = 0; i < summaries->len; i++) {
		const struct summary *summary = g_ptr_array_index(summaries, i);
		json_array_append_new(inputs, describe_input(input.paths[i], summary));
		advise(summary, &profile->stats, advice);
	}
	json_t *report = json_pack("{so so so}", "inputs", inputs, "problem",
				   explain_emptiness(&input, profile, summaries), "event",
				   json_text(profile->event));
	json_object_update_new(report, losses_stats_json(&profile->stats));
	report_add_shares(report, profile, binaries);
	if (!binaries_check_unchanged(binaries, error)) {
		json_decref(report);
		return NULL;
	}
	if (profile->recursion_folded)
		warn(warnings,
		     "counts of version 1 folded recursion, so inclusive totals and edges "
		     "can be too low; export the counts again from their recordings");
	json_object_set_new(report, "warnings", list_texts(warnings));
	json_object_set_new(report, "advice", list_texts(advice));
	return report;
}
