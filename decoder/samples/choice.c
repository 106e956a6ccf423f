#include "decoder/samples/choice.h"

#include <inttypes.h>

#include "core/base/error.h"
#include "decoder/samples/event_names.h"

static bool is_dummy(const struct perf_event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_DUMMY;
}

/* The members of a sampled group write no records: their counts come with the leader's. */
static bool is_sampled(const struct perf_event *event)
{
	return !is_dummy(event) && (event->samples || event->attr.sample_type & PERF_SAMPLE_READ);
}

const struct perf_event *trace_event(const struct recording *recording)
{
	EVLIST_FOREACH(event, &recording->file->events)
		if (recording->trace_kind && event->attr.type >= PERF_TYPE_MAX && !event->samples)
			return event;
	return NULL;
}

static char *list_events(const struct recording *recording)
{
	GString *list = g_string_new("");
	const struct perf_event *trace = trace_event(recording);
	EVLIST_FOREACH(event, &recording->file->events) {
		if (event->samples && !is_dummy(event))
			g_string_append_printf(list, "\n  %s (%" PRIu64 " samples)", event->name,
					       event->samples);
		else if (is_sampled(event) || event == trace)
			g_string_append_printf(list, "\n  %s", event->name);
	}
	return g_string_free(list, false);
}

/* The high half of a generic event's config names its unit, where a machine has several. */
static bool is_on_other_core(const struct perf_event *a, const struct perf_event *b)
{
	bool is_generic = a->attr.type == PERF_TYPE_HARDWARE || a->attr.type == PERF_TYPE_HW_CACHE;
	return event_cores_differ(a->name, b->name) ||
	       (is_generic && a->attr.config >> 32 != b->attr.config >> 32);
}

/* On a hybrid processor, perf opens an event once for each kind of core. */
static bool completes(const GPtrArray *chosen, const struct perf_event *event)
{
	for (size_t i = 0; i < chosen->len; i++) {
		const struct perf_event *other = g_ptr_array_index(chosen, i);
		if (!event_names_agree(other->name, event->name) ||
		    !is_on_other_core(other, event) ||
		    other->attr.exclude_user != event->attr.exclude_user ||
		    other->attr.exclude_kernel != event->attr.exclude_kernel)
			return false;
	}
	return true;
}

static void choose_first(const struct recording *recording, GPtrArray *chosen, GPtrArray *warnings)
{
	size_t sampled = 0;
	EVLIST_FOREACH(event, &recording->file->events) {
		/* perf samples a tracepoint to learn which thread a trace belongs to. */
		bool serves_trace =
			recording->trace_kind && event->attr.type == PERF_TYPE_TRACEPOINT;
		if (!is_sampled(event) || serves_trace)
			continue;
		sampled++;
		if (event->samples && completes(chosen, event))
			g_ptr_array_add(chosen, event);
	}
	if (!chosen->len || sampled == chosen->len)
		return;
	const char *first = ((const struct perf_event *)g_ptr_array_index(chosen, 0))->name;
	g_autofree char *list = list_events(recording), *counter = event_counter(first);
	warn(warnings, "of several events only %s is used; choose another with --event:%s",
	     chosen->len > 1 ? counter : first, list);
}

static bool names_are_equal(const char *a, const char *b)
{
	return g_str_equal(a, b);
}

/* Whether any event that has something to give is so named. */
static bool choose_matches(const struct recording *recording, const char *name,
			   bool (*match)(const char *, const char *), GPtrArray *chosen)
{
	const struct perf_event *trace = trace_event(recording);
	if (trace && match(name, trace->name))
		return true;
	EVLIST_FOREACH(event, &recording->file->events)
		if (is_sampled(event) && match(name, event->name))
			g_ptr_array_add(chosen, event);
	return chosen->len;
}

static bool choose_named(const struct recording *recording, const char *name, GPtrArray *chosen,
			 GError **error)
{
	if (choose_matches(recording, name, names_are_equal, chosen) ||
	    choose_matches(recording, name, event_name_selects, chosen))
		return true;
	g_autofree char *list = list_events(recording);
	return !*list ||
	       fail(error, ERROR_EMPTY,
		    "the recording holds no samples of \"%s\"; give --event one of these:%s", name,
		    list);
}

GPtrArray *choose_events(const struct recording *recording, const struct decode_options *options,
			 struct summary *summary, GError **error)
{
	g_autoptr(GPtrArray) chosen = g_ptr_array_new();
	if (options->event && !choose_named(recording, options->event, chosen, error))
		return NULL;
	if (!options->event && !recording->buffers->len)
		choose_first(recording, chosen, options->warnings);
	for (size_t i = 0; i < chosen->len; i++) {
		const struct perf_event *event = g_ptr_array_index(chosen, i);
		g_array_index(summary->events, struct event_summary, event->index).is_chosen = true;
	}
	const struct perf_event *trace = chosen->len ? NULL : trace_event(recording);
	if (trace)
		g_array_index(summary->events, struct event_summary, trace->index).is_chosen = true;
	return g_steal_pointer(&chosen);
}
