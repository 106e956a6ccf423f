/* Chrome's trace event format, which Perfetto, speedscope and Firefox's profiler read. */
#include <inttypes.h>

#include "core/base/error.h"
#include "core/calls/log.h"
#include "exporter/common/diagnosis.h"
#include "exporter/common/json.h"
#include "exporter/stacks/naming.h"
#include "exporter/stacks/notes.h"

enum {
	/* Readers keep microseconds as doubles, which beyond this many nanoseconds lose the last.
	 */
	EXACT_BITS = 50,
};

/* A call on the axis. */
struct timeline_span {
	const struct logged_call *call;
	const struct thread *thread;
	uint64_t start, end;
};

struct timeline_writer {
	const struct call_log *log;
	const struct profile *profile;
	struct places places;
	GHashTable *names; /* as JSON, by function */
	GString *out;
};

static const struct thread *thread_at(const struct timeline_writer *timeline, uint32_t index)
{
	return &g_array_index(timeline->profile->threads, struct thread, index);
}

static bool has_time(const struct call_log *log)
{
	return log->clock != CLOCK_NONE;
}

static uint64_t on_axis(const struct timeline_writer *timeline, struct moment moment)
{
	return has_time(timeline->log) ? moment.time : moment.instructions;
}

/* A thread keeps its track when it runs another program. */
static int compare_tracks(const struct thread *a, const struct thread *b)
{
	return COMPARE(a->pid, b->pid) ?: COMPARE(a->tid, b->tid);
}

static int compare_spans(const void *left, const void *right)
{
	const struct timeline_span *a = left, *b = right;
	return compare_tracks(a->thread, b->thread) ?: COMPARE(a->call->number, b->call->number);
}

/* Returns them by track, and each before those that it encloses. */
static GArray *list_spans(const struct timeline_writer *timeline)
{
	GArray *spans = ARRAY_OF(struct timeline_span);
	ARRAY_FOREACH(const struct logged_call, call, timeline->log->calls) {
		struct timeline_span span = {call, thread_at(timeline, call->thread),
					     on_axis(timeline, call->start),
					     on_axis(timeline, call->end)};
		g_array_append_val(spans, span);
	}
	g_array_sort(spans, compare_spans);
	return spans;
}

static void move_past(uint64_t *time, uint64_t *latest)
{
	*time = *latest = MAX(*time, *latest + 1 + (*latest >> EXACT_BITS));
}

static bool encloses(const struct timeline_span *outer, const struct timeline_span *inner)
{
	return outer->thread == inner->thread && outer->call->depth < inner->call->depth &&
	       inner->call->end.instructions <= outer->call->end.instructions;
}

/*
 * Readers nest events by their times alone, which they add up in floating point. So on each track
 * no two starts or ends may coincide, and they are moved a nanosecond apart.
 */
static void separate(GArray *spans)
{
	g_autoptr(GPtrArray) open = g_ptr_array_new();
	struct timeline_span *all = (struct timeline_span *)spans->data;
	uint64_t latest = 0;
	for (size_t i = 0; i <= spans->len; i++) {
		while (open->len &&
		       (i == spans->len || !encloses(open->pdata[open->len - 1], &all[i]))) {
			struct timeline_span *ended = g_ptr_array_steal_index(open, open->len - 1);
			move_past(&ended->end, &latest);
		}
		if (i == spans->len)
			break;
		if (i && compare_tracks(all[i - 1].thread, all[i].thread))
			latest = 0;
		move_past(&all[i].start, &latest);
		g_ptr_array_add(open, &all[i]);
	}
}

/* Takes the value, and returns a string for free(). */
static char *dump(json_t *value)
{
	char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
	json_decref(value);
	return text;
}

/* There are millions of these, for which printf would take longer than decoding. */
static void append_number(GString *out, const char *before, uint64_t number)
{
	char digits[20], *first = digits + sizeof(digits);
	do
		*--first = (char)('0' + number % 10);
	while (number /= 10);
	g_string_append_len(g_string_append(out, before), first, digits + sizeof(digits) - first);
}

/* The format's unit is the microsecond, for which an instruction stands where there is no time. */
static void append_length(const struct timeline_writer *timeline, const char *before,
			  uint64_t length)
{
	GString *out = timeline->out;
	append_number(out, before, has_time(timeline->log) ? length / 1000 : length);
	if (has_time(timeline->log)) {
		append_number(out, "", 1000 + length % 1000);
		out->str[out->len - 4] = '.';
	}
}

static void begin_event(const struct timeline_writer *timeline, const char *phase, const char *name,
			const struct thread *thread)
{
	GString *out = timeline->out;
	g_string_append(out, out->str[out->len - 1] == '[' ? "\n{\"ph\":\"" : ",\n{\"ph\":\"");
	g_string_append(g_string_append(g_string_append(out, phase), "\",\"name\":"), name);
	append_number(out, ",\"pid\":", MAX(thread->pid, 0));
	append_number(out, ",\"tid\":", MAX(thread->tid, 0));
}

static void write_name(const struct timeline_writer *timeline, const char *kind,
		       const struct thread *thread)
{
	g_autofree char *name = dump(json_text(*thread->name ? thread->name : "[unknown]"));
	begin_event(timeline, "M", kind, thread);
	g_string_append_printf(timeline->out, ",\"args\":{\"name\":%s}}", name);
}

static void write_tracks(const struct timeline_writer *timeline, const GArray *spans)
{
	const struct timeline_span *all = (const struct timeline_span *)spans->data;
	bool has_named_process = false;
	for (size_t i = 0; i < spans->len; i++) {
		const struct thread *thread = all[i].thread;
		const struct thread *next = i + 1 < spans->len ? all[i + 1].thread : NULL;
		if (next && !compare_tracks(thread, next))
			continue;
		if (!has_named_process)
			write_name(timeline, "\"process_name\"", thread);
		write_name(timeline, "\"thread_name\"", thread);
		has_named_process = next && next->pid == thread->pid;
	}
}

static const struct function *function_of(struct timeline_writer *timeline,
					  const struct logged_call *call)
{
	uint32_t place = places_of_callee(&timeline->places, call->function);
	return places_at(&timeline->places, place)->frame->function;
}

static void name_functions(struct timeline_writer *timeline)
{
	ARRAY_FOREACH(const struct logged_call, call, timeline->log->calls)
		function_of(timeline, call);
	g_autoptr(Naming) naming = naming_new(&timeline->places, false);
	ARRAY_FOREACH(const struct place, place, timeline->places.list) {
		const struct function *function = place->frame->function;
		if (!g_hash_table_contains(timeline->names, function))
			g_hash_table_insert(timeline->names, (void *)function,
					    dump(json_text(naming_get(naming, function))));
	}
}

static void write_call(struct timeline_writer *timeline, const struct timeline_span *span)
{
	const struct logged_call *call = span->call;
	GString *out = timeline->out;
	begin_event(timeline, "X",
		    g_hash_table_lookup(timeline->names, function_of(timeline, call)),
		    span->thread);
	append_length(timeline, ",\"ts\":", span->start);
	append_length(timeline, ",\"dur\":", span->end - span->start);
	append_number(out, ",\"cat\":\"call\",\"args\":{\"instructions\":",
		      call->costs[MEASURE_INSTRUCTIONS]);
	if (timeline->log->has_cycles)
		append_number(out, ",\"cycles\":", call->costs[MEASURE_CYCLES]);
	const char *before = ",\"partial\":\"";
	for (unsigned i = 0; call->cuts >> i; i++) {
		if (call->cuts >> i & 1) {
			g_string_append(g_string_append(out, before), cut_name(i));
			before = ", ";
		}
	}
	g_string_append(out, call->cuts ? "\"}}" : "}}");
}

static void write_gap(const struct timeline_writer *timeline, const struct logged_gap *gap)
{
	begin_event(timeline, "i", "\"[gap]\"", thread_at(timeline, gap->thread));
	append_length(timeline, ",\"ts\":", on_axis(timeline, gap->start));
	g_string_append_printf(timeline->out,
			       ",\"s\":\"t\",\"cat\":\"gap\",\"args\":{\"cause\":\"%s\"",
			       gap->is_loss ? "lost trace" : "untraced code");
	if (has_time(timeline->log))
		append_length(timeline, ",\"microseconds\":",
			      gap->end.time - MIN(gap->start.time, gap->end.time));
	g_string_append(timeline->out, "}}");
}

static json_t *list_notes(const struct writer_input *input)
{
	const struct call_log *log = input->calls;
	json_t *notes = json_array();
	if (log->clock == CLOCK_EMULATED)
		json_array_append_new(notes, json_string("The time is an emulator's, which counts "
							 "a nanosecond for each instruction."));
	if (log->clock == CLOCK_NONE)
		json_array_append_new(notes, json_string("The trace has no time, so each "
							 "microsecond stands for an instruction."));
	g_auto(GStrv) omissions = stacks_omissions(input);
	for (char **note = omissions; *note; note++)
		json_array_append_new(notes, json_text(*note));
	if (log->call_count > log->calls->len)
		warn(input->warnings,
		     "the timeline has only the %u longest of %" PRIu64 " calls; zoom in with "
		     "--within or --time, or raise --max-calls",
		     log->calls->len, log->call_count);
	if (log->gap_count > log->gaps->len)
		warn(input->warnings,
		     "the timeline marks only the first %u of %" PRIu64
		     " gaps; zoom in with --time",
		     log->gaps->len, log->gap_count);
	return notes;
}

static void write_header(const struct writer_input *input, GString *out)
{
	const struct call_log *log = input->calls;
	g_autofree char *facts = dump(
		json_pack("{ss so so so so so}", "axis", has_time(log) ? "time" : "instructions",
			  "calls", json_count(log->call_count), "calls_left_out",
			  json_count(log->call_count - log->calls->len), "gaps",
			  json_count(log->gap_count), "gaps_left_out",
			  json_count(log->gap_count - log->gaps->len), "notes", list_notes(input)));
	g_string_append_printf(
		out, "{\"otherData\":%s,\n\"displayTimeUnit\":\"ns\",\"traceEvents\":[", facts);
}

bool write_timeline(const struct writer_input *input, GString *out, GError **error)
{
	if (!input->calls->calls->len)
		return fail(error, ERROR_EMPTY,
			    "no function is known in the code that ran; supply its binaries with "
			    "--symfs or --binary");
	diagnose_missing_binaries(input);
	struct timeline_writer timeline = {input->calls, input->profile, .out = out,
					   .names =
						   g_hash_table_new_full(NULL, NULL, NULL, g_free)};
	places_init(&timeline.places, &input->profile->modules, input->binaries, DETAIL_FUNCTIONS);
	name_functions(&timeline);
	g_autoptr(GArray) spans = list_spans(&timeline);
	if (has_time(input->calls))
		separate(spans);

	write_header(input, out);
	write_tracks(&timeline, spans);
	ARRAY_FOREACH(const struct timeline_span, span, spans)
		write_call(&timeline, span);
	ARRAY_FOREACH(const struct logged_gap, gap, input->calls->gaps)
		write_gap(&timeline, gap);
	g_string_append(out, "\n]}\n");
	g_hash_table_unref(timeline.names);
	places_clear(&timeline.places);
	return true;
}
