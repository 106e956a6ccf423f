#include "decoder/perf/sideband/jit.h"

#include <time.h>

#include "core/base/array.h"
#include "core/base/error.h"
#include "core/base/table.h"

struct reading {
	uint64_t monotonic;
	kernel_time_t time;
};

DEFINE_TABLE(exit_times, uint32_t, pid, kernel_time_t time);

struct jit_clock {
	const struct perf_file *file;
	const struct time_conversion *ticks;
	GArray *readings;
	bool are_sorted;
	struct exit_times exits; /* of the first thread of each process */
};

struct jit_clock *jit_clock_new(const struct perf_file *file, const struct time_conversion *ticks)
{
	struct jit_clock *clock = g_new(struct jit_clock, 1);
	*clock = (struct jit_clock){file, ticks, .readings = ARRAY_OF(struct reading)};
	exit_times_init(&clock->exits);
	return clock;
}

void jit_clock_free(struct jit_clock *clock)
{
	exit_times_clear(&clock->exits);
	g_array_unref(clock->readings);
	g_free(clock);
}

void jit_clock_add(struct jit_clock *clock, const struct perf_record *record)
{
	struct cursor body = record->body;
	uint32_t pid = cursor_u64(&body);
	uint64_t word = cursor_u64(&body); /* what was read, or the thread that exits */
	if (record->type == PERF_RECORD_READ && cursor_u64(&body) == CLOCK_READING_ID)
		g_array_append_vals(clock->readings, &(struct reading){word, record->time}, 1);
	else if (record->type == PERF_RECORD_EXIT && (uint32_t)word == pid)
		exit_times_get(&clock->exits, pid)->time = record->time;
}

bool jit_clock_is_running(struct jit_clock *clock, int32_t pid)
{
	return !exit_times_find(&clock->exits, (uint32_t)pid) && perf_file_is_emulated(clock->file);
}

enum relation {
	RELATION_NONE,
	RELATION_SAME,
	RELATION_TICKS,
	RELATION_READINGS,
};

static enum relation relation_to(const struct jit_clock *clock, const struct jit_code *code)
{
	const int perfs_own = -1;
	int id = perfs_own;
	EVLIST_FOREACH(event, &clock->file->events)
		id = event->attr.use_clockid ? event->attr.clockid : id;
	if (!perf_events_are_timed(clock->file))
		return RELATION_NONE;
	if (perf_file_is_emulated(clock->file))
		return clock->readings->len && !code->counts_ticks ? RELATION_READINGS
								   : RELATION_NONE;
	if (code->counts_ticks)
		return clock->ticks->valid && id == perfs_own ? RELATION_TICKS : RELATION_NONE;
	return id == CLOCK_MONOTONIC ? RELATION_SAME : RELATION_NONE;
}

static int compare_readings(const void *left, const void *right)
{
	const struct reading *a = left, *b = right;
	return COMPARE(a->monotonic, b->monotonic) ?: COMPARE(a->time, b->time);
}

/* False for a time after the last reading. A compiler may have rounded what it read down. */
static bool convert(const struct jit_clock *clock, enum relation relation, uint64_t *time)
{
	if (relation == RELATION_TICKS)
		*time = kernel_time_of(clock->ticks, *time);
	if (relation != RELATION_READINGS)
		return true;
	const struct reading *all = (const struct reading *)clock->readings->data;
	size_t next = ARRAY_PARTITION(i, clock->readings->len, all[i].monotonic < *time);
	if (next < clock->readings->len)
		*time = all[next].time;
	return next < clock->readings->len;
}

static int compare_places(const void *left, const void *right)
{
	const struct jit_load *a = left, *b = right;
	return COMPARE(a->address, b->address) ?: COMPARE(a->offset, b->offset);
}

/* Adds the loads that overlap no other, and returns how many do. */
static size_t add_unrivalled(GArray *placed, const GArray *loads, kernel_time_t time)
{
	g_autoptr(GArray) sorted = g_array_copy((GArray *)loads);
	g_array_sort(sorted, compare_places);
	const struct jit_load *all = (const struct jit_load *)sorted->data;
	size_t rivals = 0;
	uint64_t reach = 0;
	for (size_t i = 0, next; i < sorted->len; i = next) {
		for (next = i + 1; next < sorted->len && !compare_places(&all[i], &all[next]);)
			next++;
		struct jit_load load = all[i];
		uint64_t end = load.address + load.size;
		load.time = time;
		if (reach <= load.address && (next == sorted->len || end <= all[next].address))
			g_array_append_val(placed, load);
		else
			rivals++;
		reach = MAX(reach, end);
	}
	return rivals;
}

GArray *jit_clock_place(struct jit_clock *clock, const char *path, const struct jit_code *code,
			struct sample_id marker, GPtrArray *warnings)
{
	GArray *placed = ARRAY_OF(struct jit_load);
	enum relation relation = relation_to(clock, code);
	if (relation == RELATION_NONE) {
		size_t rivals = add_unrivalled(placed, code->loads, marker.time);
		if (rivals)
			warn(warnings,
			     "%s has functions that share addresses, and the recording's clock "
			     "cannot tell which ran, so they stay unknown (functions: %zu); record "
			     "samples with `perf record -k mono`",
			     path, rivals);
		return placed;
	}
	if (!clock->are_sorted)
		g_array_sort(clock->readings, compare_readings);
	clock->are_sorted = true;
	ARRAY_FOREACH(const struct jit_load, logged, code->loads) {
		struct jit_load load = *logged;
		if (!convert(clock, relation, &load.time))
			continue;
		load.time = MAX(load.time, marker.time);
		g_array_append_val(placed, load);
	}
	const struct exit_times_entry *exit = exit_times_find(&clock->exits, (uint32_t)marker.pid);
	bool is_later =
		exit && exit->time > marker.time && code->loads->len &&
		(!placed->len || g_array_index(placed, struct jit_load, 0).time > exit->time);
	if (is_later)
		warn(warnings,
		     "%s is from a later run, and was not used; keep the file of the "
		     "recorded run under --symfs",
		     path);
	return is_later ? g_array_set_size(placed, 0) : placed;
}
