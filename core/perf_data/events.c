#include "core/perf_data/events.h"

#include <inttypes.h>

enum {
	UPDATE_NAME = 2
};

#define NAME_AT(names, index) ((index) < G_N_ELEMENTS(names) ? (names)[index] : NULL)

static const char *const hardware_names[] = {
	[PERF_COUNT_HW_CPU_CYCLES] = "cycles",
	[PERF_COUNT_HW_INSTRUCTIONS] = "instructions",
	[PERF_COUNT_HW_CACHE_REFERENCES] = "cache-references",
	[PERF_COUNT_HW_CACHE_MISSES] = "cache-misses",
	[PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = "branches",
	[PERF_COUNT_HW_BRANCH_MISSES] = "branch-misses",
	[PERF_COUNT_HW_BUS_CYCLES] = "bus-cycles",
	[PERF_COUNT_HW_STALLED_CYCLES_FRONTEND] = "stalled-cycles-frontend",
	[PERF_COUNT_HW_STALLED_CYCLES_BACKEND] = "stalled-cycles-backend",
	[PERF_COUNT_HW_REF_CPU_CYCLES] = "ref-cycles",
};

static const char *const software_names[] = {
	[PERF_COUNT_SW_CPU_CLOCK] = "cpu-clock",
	[PERF_COUNT_SW_TASK_CLOCK] = "task-clock",
	[PERF_COUNT_SW_PAGE_FAULTS] = "page-faults",
	[PERF_COUNT_SW_CONTEXT_SWITCHES] = "context-switches",
	[PERF_COUNT_SW_CPU_MIGRATIONS] = "cpu-migrations",
	[PERF_COUNT_SW_PAGE_FAULTS_MIN] = "minor-faults",
	[PERF_COUNT_SW_PAGE_FAULTS_MAJ] = "major-faults",
	[PERF_COUNT_SW_ALIGNMENT_FAULTS] = "alignment-faults",
	[PERF_COUNT_SW_EMULATION_FAULTS] = "emulation-faults",
	[PERF_COUNT_SW_DUMMY] = "dummy",
};

static void append_counter(GString *name, uint32_t type, uint64_t config)
{
	/* On a hybrid processor, the high half of a hardware event names the kind of core. */
	const char *known = type == PERF_TYPE_HARDWARE	 ? NAME_AT(hardware_names, (uint32_t)config)
			    : type == PERF_TYPE_SOFTWARE ? NAME_AT(software_names, config)
							 : NULL;
	if (known)
		g_string_append(name, known);
	else if (type == PERF_TYPE_RAW)
		g_string_append_printf(name, "r%" PRIx64, config);
	else if (type == PERF_TYPE_TRACEPOINT)
		g_string_append_printf(name, "tracepoint/config=%" PRIu64 "/", config);
	else
		g_string_append_printf(name, UNNAMED_UNIT "%u/config=0x%" PRIx64 "/", type, config);
}

void perf_event_set_name(struct perf_event *event, const char *counter)
{
	const struct perf_event_attr *attr = &event->attr;
	GString *name = g_string_new(counter);
	if (!name->len)
		append_counter(name, attr->type, attr->config);
	const char *level = attr->exclude_kernel ? "u" : attr->exclude_user ? "k" : "";
	if (*level || attr->precise_ip)
		g_string_append_printf(name, "%s%s%.*s",
				       g_str_has_suffix(name->str, "/") ? "" : ":", level,
				       (int)attr->precise_ip, "ppp");
	g_free(event->name);
	event->name = g_string_free(name, false);
}

static void perf_event_free(void *pointer)
{
	struct perf_event *event = pointer;
	g_free(event->name);
	g_free(event);
}

void evlist_init(struct evlist *events)
{
	*events = (struct evlist){g_ptr_array_new_with_free_func(perf_event_free),
				  g_hash_table_new(NULL, NULL), false};
}

void evlist_clear(struct evlist *events)
{
	g_hash_table_unref(events->by_id);
	g_ptr_array_unref(events->list);
}

struct perf_event *evlist_at(const struct evlist *events, uint64_t index)
{
	return index < events->list->len ? g_ptr_array_index(events->list, index) : NULL;
}

struct perf_event *evlist_find(const struct evlist *events, uint64_t id)
{
	return g_hash_table_lookup(events->by_id, GSIZE_TO_POINTER(id));
}

static void add_id(struct evlist *events, struct perf_event *event, uint64_t id)
{
	if (event && id)
		g_hash_table_insert(events->by_id, GSIZE_TO_POINTER(id), event);
}

static void rename_event(struct perf_event *event, const char *name)
{
	if (!event || !*name)
		return;
	g_free(event->name);
	event->name = g_strdup(name);
}

void evlist_add(struct evlist *events, struct cursor attr, struct cursor ids)
{
	struct perf_event *event = g_new0(struct perf_event, 1);
	memcpy(&event->attr, attr.at, MIN(attr.left, sizeof(event->attr)));
	event->index = events->list->len;
	perf_event_set_name(event, NULL);
	g_ptr_array_add(events->list, event);
	events->has_untimed_event |=
		!event->attr.sample_id_all || !(event->attr.sample_type & PERF_SAMPLE_TIME);
	while (ids.left >= 8)
		add_id(events, event, cursor_u64(&ids));
}

static void add_from_record(struct evlist *events, struct cursor body)
{
	struct cursor start = body;
	cursor_u32(&start);
	struct cursor attr = cursor_part(&body, cursor_u32(&start) ?: PERF_ATTR_SIZE_VER0);
	if (!attr.overrun)
		evlist_add(events, attr, body);
}

/* simpleperf opens more counters as threads start and CPUs come online. */
static void add_later_ids(struct evlist *events, struct cursor body)
{
	for (uint64_t count = cursor_u64(&body); count && body.left >= 16; count--) {
		struct perf_event *event = evlist_at(events, cursor_u64(&body));
		add_id(events, event, cursor_u64(&body));
	}
}

void evlist_update(struct evlist *events, uint32_t type, struct cursor body)
{
	if (type == PERF_RECORD_ATTR) {
		add_from_record(events, body);
	} else if (type == SIMPLEPERF_RECORD_EVENT_ID) {
		add_later_ids(events, body);
	} else if (type == PERF_RECORD_EVENT_UPDATE && cursor_u64(&body) == UPDATE_NAME) {
		struct perf_event *event = evlist_find(events, cursor_u64(&body));
		rename_event(event, cursor_string(&body));
	}
}

void evlist_read_names(struct evlist *events, struct cursor table)
{
	uint32_t count = cursor_u32(&table), attr_size = cursor_u32(&table);
	for (uint32_t i = 0; i < count && !table.overrun; i++) {
		cursor_take(&table, attr_size);
		uint64_t id_count = cursor_u32(&table);
		struct cursor name = cursor_part(&table, cursor_u32(&table));
		struct cursor ids = cursor_part(&table, 8 * id_count);
		rename_event(id_count ? evlist_find(events, cursor_u64(&ids))
				      : evlist_at(events, i),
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

struct perf_event *evlist_writer_of(const struct evlist *events, uint32_t type, struct cursor body)
{
	struct perf_event *first = evlist_at(events, 0);
	if (events->list->len < 2 ||
	    !(first->attr.sample_type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
		return first;
	uint64_t fields = first->attr.sample_type;
	if (type != PERF_RECORD_SAMPLE)
		return evlist_find(events, id_in_trailer(fields, body)) ?: first;
	/* Records that the recorder makes up have the id 0, and the first event's layout. */
	uint64_t id = id_in_sample(fields, body);
	return id ? evlist_find(events, id) : first;
}
