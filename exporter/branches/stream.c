#include "exporter/branches/stream.h"

#include "core/base/error.h"

/* Stands before the caller's listener, to count its samples and to keep its errors as they are. */
struct relay {
	struct sample_listener listener, *next;
	struct stats *stats;
	GError *refusal;
};

static bool begin(struct sample_listener *listener, const struct trace_facts *facts, GError **error)
{
	struct relay *relay = (struct relay *)listener;
	if (relay->next->begin(relay->next, facts, &relay->refusal))
		return true;
	g_propagate_error(error, g_error_copy(relay->refusal));
	return false;
}

static bool take(struct sample_listener *listener, enum sample_kind kind,
		 const struct raw_sample *sample)
{
	struct relay *relay = (struct relay *)listener;
	relay->stats->samples++;
	return relay->next->take(relay->next, kind, sample);
}

static void end(struct sample_listener *listener)
{
	struct relay *relay = (struct relay *)listener;
	relay->next->end(relay->next);
}

bool stream_samples(const struct input_options *options, struct sample_listener *listener,
		    GPtrArray *warnings, GError **error)
{
	if (options->paths[1])
		return fail(error, ERROR_USAGE,
			    "samples come from one recording at a time; name only one");
	g_autoptr(Binaries) binaries = binaries_new(&options->search, error);
	g_autoptr(Profile) profile = profile_new();
	struct relay relay = {{begin, take, end}, listener, &profile->stats, NULL};
	struct input_options input = *options;
	input.decoding.listener = &relay.listener;
	if (binaries && input_decode(&input, binaries, profile, NULL, warnings, error))
		return input_check_not_empty(&input, profile, error);
	if (relay.refusal) {
		g_clear_error(error);
		g_propagate_error(error, relay.refusal);
	}
	return false;
}
