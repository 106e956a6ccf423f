#include "decoder/perf/switches.h"

#include "core/base/array.h"
#include "core/base/error.h"
#include "core/perf_data/sample.h"

/* Where sched_switch has kept next_pid on x86-64, for recordings that do not say. */
enum {
	USUAL_NEXT_PID_OFFSET = 56
};

struct switch_reader {
	struct perf_file *file;
	GHashTable *by_cpu;
	uint64_t tracepoint_id; /* 0 if unknown; then any tracepoint is taken for sched_switch */
	size_t next_pid_offset;
	bool has_switches;
	int32_t only_tid; /* 0 before any thread started tracing, -1 once there were two */
};

static void add_switch(struct switch_reader *reader, int32_t cpu, kernel_time_t time, int32_t tid)
{
	GArray *switches = g_hash_table_lookup(reader->by_cpu, GINT_TO_POINTER(cpu));
	if (!switches) {
		switches = ARRAY_OF(struct thread_switch);
		g_hash_table_insert(reader->by_cpu, GINT_TO_POINTER(cpu), switches);
	}
	g_array_append_vals(switches, &(struct thread_switch){time, MAX(tid, 0)}, 1);
}

/* Tracing data holds the kernel's own text that describes each recorded tracepoint. */
static void read_tracepoint_format(struct switch_reader *reader, struct perf_section section)
{
	g_autoptr(GBytes) bytes = perf_file_read(reader->file, section);
	struct cursor text = cursor_over_bytes(bytes);
	g_autoptr(GRegex) format =
		g_regex_new("name: sched_switch\nID: (\\d+)\n.*?next_pid;\\s*offset:(\\d+);",
			    G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	if (!text.left ||
	    !g_regex_match_full(format, (const char *)text.at, text.left, 0, 0, &match, NULL))
		return;
	g_autofree char *id = g_match_info_fetch(match, 1);
	g_autofree char *offset = g_match_info_fetch(match, 2);
	reader->tracepoint_id = g_ascii_strtoull(id, NULL, 10);
	reader->next_pid_offset = g_ascii_strtoull(offset, NULL, 10);
}

static bool is_sched_switch(const struct switch_reader *reader, const struct perf_event_attr *event)
{
	return event->type == PERF_TYPE_TRACEPOINT &&
	       (!reader->tracepoint_id || event->config == reader->tracepoint_id);
}

static void add_sample(struct switch_reader *reader, const struct perf_record *record)
{
	struct perf_sample sample;
	if (!perf_sample_parse(record, &sample) || !is_sched_switch(reader, sample.event))
		return;
	cursor_take(&sample.raw, reader->next_pid_offset);
	int32_t next = cursor_u32(&sample.raw);
	if (sample.raw.overrun)
		return;
	add_switch(reader, sample.cpu, sample.time, next);
	reader->has_switches = true;
}

/* Only kernels before 4.3 need this. The first pass parses no sample, so it takes another. */
static void add_samples(struct switch_reader *reader)
{
	read_tracepoint_format(reader, reader->file->features[PERF_FEATURE_TRACING_DATA]);
	g_autoptr(PerfRecords) records = perf_records_new(reader->file);
	for (struct perf_record record; perf_records_next(records, &record);) {
		if (record.type == PERF_RECORD_TRACING_DATA)
			read_tracepoint_format(reader, record.payload);
		else if (record.type == PERF_RECORD_SAMPLE)
			add_sample(reader, &record);
	}
}

static void add_record(struct switch_reader *reader, const struct switch_record *record)
{
	int32_t named = record->named_tid;
	if (record->type == PERF_RECORD_ITRACE_START) {
		add_switch(reader, record->cpu, record->time, named);
		reader->only_tid = !reader->only_tid || reader->only_tid == named ? named : -1;
		return;
	}
	/* A thread that goes out has run, even if nothing recorded its coming in. */
	add_switch(reader, record->cpu, record->time, record->tid);
	/* Only the CPU-wide record names the next thread. */
	if (record->is_out)
		add_switch(reader, record->cpu, record->time,
			   record->type == PERF_RECORD_SWITCH_CPU_WIDE ? named : 0);
	reader->has_switches = true;
}

static bool has_switch_event(const struct switch_reader *reader, enum switch_mode mode)
{
	EVLIST_FOREACH(event, &reader->file->events)
		if (mode == SWITCHES_TRACEPOINT ? is_sched_switch(reader, &event->attr)
						: event->attr.context_switch)
			return true;
	return false;
}

static bool check_promise(const struct switch_reader *reader, enum switch_mode mode, GError **error)
{
	/* A lone thread that is never switched out leaves no records of its own. */
	bool needs_none = mode == SWITCHES_PER_TASK && reader->only_tid > 0;
	if (mode == SWITCHES_NONE ||
	    (has_switch_event(reader, mode) && (reader->has_switches || needs_none)))
		return true;
	return fail(error, ERROR_INPUT,
		    "the per-CPU Intel PT recording lacks the %s that its header promises, so its "
		    "trace cannot be given to threads; record again with --switch-events or "
		    "--per-thread, and export the file as perf wrote it",
		    mode == SWITCHES_TRACEPOINT ? "sched_switch samples" : "context switch events");
}

static int compare_times(const void *a, const void *b)
{
	return COMPARE(((const struct thread_switch *)a)->time,
		       ((const struct thread_switch *)b)->time);
}

static void sort_switches(G_GNUC_UNUSED void *cpu, void *switches, G_GNUC_UNUSED void *unused)
{
	g_array_sort(switches, compare_times);
}

GHashTable *switches_read(const struct recording *recording, enum switch_mode mode, GError **error)
{
	g_autoptr(GHashTable) by_cpu =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	struct switch_reader reader = {.file = recording->file,
				       .by_cpu = by_cpu,
				       .next_pid_offset = USUAL_NEXT_PID_OFFSET};
	ARRAY_FOREACH(struct switch_record, record, recording->switch_records)
		add_record(&reader, record);
	if (mode == SWITCHES_TRACEPOINT)
		add_samples(&reader);
	g_hash_table_foreach(by_cpu, sort_switches, NULL);
	return check_promise(&reader, mode, error) ? g_steal_pointer(&by_cpu) : NULL;
}

int32_t switches_thread_at(const GArray *switches, kernel_time_t time, bool is_user_code)
{
	const struct thread_switch *all = (const struct thread_switch *)switches->data;
	size_t next = ARRAY_PARTITION(i, switches->len, all[i].time <= time);
	int32_t tid = next ? all[next - 1].tid : 0;
	for (; !tid && is_user_code && next < switches->len; next++)
		tid = all[next].tid;
	return tid ?: -1;
}
