#include "decoder/perf/container/events.h"

#include "decoder/perf/container/event_name.h"
#include "decoder/perf/container/file.h"

enum {
	UPDATE_NAME = 2
};

static struct perf_event *event_at(const struct perf_file *file, uint64_t index)
{
	return index < file->events->len ? g_ptr_array_index(file->events, index) : NULL;
}

static struct perf_event *event_with_id(const struct perf_file *file, uint64_t id)
{
	return g_hash_table_lookup(file->event_by_id, GSIZE_TO_POINTER(id));
}

static void add_id(struct perf_file *file, struct perf_event *event, uint64_t id)
{
	if (event && id)
		g_hash_table_insert(file->event_by_id, GSIZE_TO_POINTER(id), event);
}

static void rename_event(struct perf_event *event, const char *name)
{
	if (!event || !*name)
		return;
	g_free(event->name);
	event->name = g_strdup(name);
}

void perf_events_add(struct perf_file *file, struct cursor attr, struct cursor ids)
{
	struct perf_event *event = g_new0(struct perf_event, 1);
	memcpy(&event->attr, attr.at, MIN(attr.left, sizeof(event->attr)));
	event->index = file->events->len;
	event->name = perf_event_name(&event->attr, NULL);
	g_ptr_array_add(file->events, event);
	file->has_untimed_event |=
		!event->attr.sample_id_all || !(event->attr.sample_type & PERF_SAMPLE_TIME);
	while (ids.left >= 8)
		add_id(file, event, cursor_u64(&ids));
}

void perf_event_free(void *pointer)
{
	struct perf_event *event = pointer;
	g_free(event->name);
	g_free(event);
}

bool perf_events_are_timed(const struct perf_file *file)
{
	return !file->has_untimed_event;
}

static void add_from_record(struct perf_file *file, struct cursor body)
{
	struct cursor start = body;
	cursor_u32(&start);
	struct cursor attr = cursor_part(&body, cursor_u32(&start) ?: PERF_ATTR_SIZE_VER0);
	if (!attr.overrun)
		perf_events_add(file, attr, body);
}

/* simpleperf opens more counters as threads start and CPUs come online. */
static void add_later_ids(struct perf_file *file, struct cursor body)
{
	for (uint64_t count = cursor_u64(&body); count && body.left >= 16; count--) {
		struct perf_event *event = event_at(file, cursor_u64(&body));
		add_id(file, event, cursor_u64(&body));
	}
}

void perf_events_update(struct perf_file *file, uint32_t type, struct cursor body)
{
	if (type == PERF_RECORD_ATTR) {
		add_from_record(file, body);
	} else if (type == SIMPLEPERF_RECORD_EVENT_ID) {
		add_later_ids(file, body);
	} else if (type == PERF_RECORD_EVENT_UPDATE && cursor_u64(&body) == UPDATE_NAME) {
		struct perf_event *event = event_with_id(file, cursor_u64(&body));
		rename_event(event, cursor_string(&body));
	}
}

void perf_events_read_names(struct perf_file *file)
{
	g_autoptr(GBytes) bytes = perf_file_feature(file, PERF_FEATURE_EVENT_DESC);
	struct cursor table = cursor_over_bytes(bytes);
	uint32_t count = cursor_u32(&table), attr_size = cursor_u32(&table);
	for (uint32_t i = 0; i < count && !table.overrun; i++) {
		cursor_take(&table, attr_size);
		uint64_t id_count = cursor_u32(&table);
		struct cursor name = cursor_part(&table, cursor_u32(&table));
		struct cursor ids = cursor_part(&table, 8 * id_count);
		rename_event(id_count ? event_with_id(file, cursor_u64(&ids)) : event_at(file, i),
			     cursor_string(&name));
	}
}

/* All events keep the id at one distance from a sample's start. 0 if there is none. */
static uint64_t id_in_sample(uint64_t fields, struct cursor body)
{
	const uint64_t before =
		PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	if (!(fields & PERF_SAMPLE_IDENTIFIER))
		cursor_take(&body, size_of_words(fields & before));
	return cursor_u64(&body);
}

/* And at one distance from the end of any other record. */
static uint64_t id_in_trailer(uint64_t fields, struct cursor body)
{
	const uint64_t after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	size_t distance = 8 + (fields & PERF_SAMPLE_IDENTIFIER ? 0 : size_of_words(fields & after));
	return distance <= body.left ? load_u64(body.at + body.left - distance) : 0;
}

struct perf_event *perf_event_of(const struct perf_file *file, uint32_t type, struct cursor body)
{
	struct perf_event *first = event_at(file, 0);
	if (file->events->len < 2 ||
	    !(first->attr.sample_type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
		return first;
	uint64_t fields = first->attr.sample_type;
	if (type != PERF_RECORD_SAMPLE)
		return event_with_id(file, id_in_trailer(fields, body)) ?: first;
	/* Records that the recorder makes up have the id 0, and the first event's layout. */
	uint64_t id = id_in_sample(fields, body);
	return id ? event_with_id(file, id) : first;
}
