#include "library/calls/calls.h"

#include "exporter/common/json.h"
#include "exporter/stacks/naming.h"

const struct measure_name measure_names[MEASURES] = {
	[MEASURE_INSTRUCTIONS] = {"instructions", "instructions"},
	[MEASURE_CYCLES] = {"cycles", "cycles"},
	[MEASURE_TIME] = {"nanoseconds", "time"},
	[MEASURE_ELAPSED] = {"elapsed_nanoseconds", "elapsed"},
};

struct describer {
	const struct call_log *log;
	const struct profile *profile;
	struct places places;
	const struct naming *naming;
};

static const struct function *function_at(struct places *places, location_t location)
{
	uint32_t place = location == NOWHERE ? places_named(places, "[gap]")
					     : places_of_callee(places, location);
	return places_at(places, place)->frame->function;
}

static json_t *name_at(struct describer *describer, location_t location)
{
	return json_text(naming_get(describer->naming, function_at(&describer->places, location)));
}

static json_t *describe_call(struct describer *describer, const struct logged_call *call)
{
	const struct call_log *log = describer->log;
	json_t *object = json_pack("{so}", "call", json_count(call->number));
	for (int measure = 0; measure < MEASURES; measure++)
		if (log_has_measure(log, measure))
			json_object_set_new(object, measure_names[measure].key,
					    json_count(call->costs[measure]));
	if (log->clock != CLOCK_NONE)
		json_object_set_new(object, "start", json_count(call->start.time));
	json_t *cuts = json_array(), *callers = json_array();
	for (unsigned i = 0; i < CUT_KINDS; i++)
		if (call->cuts >> i & 1)
			json_array_append_new(cuts, json_string(cut_name(i)));
	ARRAY_FOREACH(const location_t, caller, call->callers)
		json_array_append_new(callers, name_at(describer, *caller));
	const struct thread *thread =
		&g_array_index(describer->profile->threads, struct thread, call->thread);
	json_object_update_new(
		object, json_pack("{sb so so so so so so}", "partial", call->cuts != 0, "cut_by",
				  cuts, "pid", json_id(thread->pid), "tid", json_id(thread->tid),
				  "thread", json_text(thread->name), "function",
				  name_at(describer, call->function), "callers", callers));
	return object;
}

static json_t *list_slowest(struct describer *describer, struct binaries *binaries)
{
	struct places *places = &describer->places;
	places_init(places, &describer->profile->modules, binaries, DETAIL_FUNCTIONS);
	ARRAY_FOREACH(const struct logged_call, call, describer->log->calls) {
		function_at(places, call->function);
		ARRAY_FOREACH(const location_t, caller, call->callers)
			function_at(places, *caller);
	}
	struct naming *naming = naming_new(places, false);
	describer->naming = naming;
	json_t *list = json_array();
	ARRAY_FOREACH(const struct logged_call, call, describer->log->calls)
		json_array_append_new(list, describe_call(describer, call));
	naming_free(naming);
	places_clear(places);
	return list;
}

static json_t *describe_measure(const struct call_log *log, enum measure measure)
{
	const struct distribution *whole = &log->whole[measure];
	json_t *object =
		json_pack("{so sn sn sn sn sb}", "total", json_count(log->totals[measure]), "least",
			  "median", "p99", "largest", "rounded", whole->is_rounded);
	if (whole->count)
		json_object_update_new(
			object, json_pack("{so so so so}", "least", json_count(whole->least),
					  "median", json_count(distribution_percentile(whole, 50)),
					  "p99", json_count(distribution_percentile(whole, 99)),
					  "largest", json_count(whole->largest)));
	return object;
}

json_t *calls_describe(const struct call_log *log, const char *function,
		       const struct profile *profile, struct binaries *binaries)
{
	json_t *calls = json_pack(
		"{so so so so so ss}", "function", json_text(function), "calls",
		json_count(log->call_count), "partial",
		json_count(log->call_count - log->whole[MEASURE_INSTRUCTIONS].count),
		"with_untraced_code", json_count(log->untraced_count), "found_running",
		json_count(log->unentered_count), "sorted_by", measure_names[log->order].key);
	for (int measure = 0; measure < MEASURES; measure++)
		if (log_has_measure(log, measure))
			json_object_set_new(calls, measure_names[measure].key,
					    describe_measure(log, measure));
	struct describer describer = {.log = log, .profile = profile};
	json_object_set_new(calls, "slowest", list_slowest(&describer, binaries));
	return calls;
}
