#include "decoder/perf/container/simpleperf.h"

#include "decoder/perf/container/event_name.h"

/* Each event has a line, "name,type,config". */
static void name_events(struct perf_file *file, const char *list)
{
	g_auto(GStrv) lines = g_strsplit(list, "\n", -1);
	for (size_t line = 0; lines[line] && line < file->events->len; line++) {
		struct perf_event *event = g_ptr_array_index(file->events, line);
		g_auto(GStrv) fields = g_strsplit(lines[line], ",", 3);
		/* The config cannot match: a trace unit's is listed without its options. */
		if (g_strv_length(fields) < 3 ||
		    g_ascii_strtoull(fields[1], NULL, 10) != event->attr.type)
			continue;
		g_free(event->name);
		event->name = perf_event_name(&event->attr, fields[0]);
	}
}

/* The list is "key=number,key=number". */
static uint64_t number_in(const char *list, const char *key)
{
	const char *found = strstr(list, key);
	return found ? g_ascii_strtoull(found + strlen(key), NULL, 10) : 0;
}

void simpleperf_read_meta_info(struct perf_file *file, struct stats *stats)
{
	for (size_t i = 0; perf_file_is_simpleperf(file) && i < file->events->len; i++)
		((struct perf_event *)g_ptr_array_index(file->events, i))->chain_holds_calls = true;
	g_autoptr(GBytes) bytes = perf_file_feature(file, SIMPLEPERF_FEATURE_META_INFO);
	for (struct cursor pairs = cursor_over_bytes(bytes); pairs.left;) {
		const char *key = cursor_string(&pairs), *value = cursor_string(&pairs);
		if (g_str_equal(key, "event_type_info")) {
			name_events(file, value);
		} else if (g_str_equal(key, "record_stat")) {
			stats->loss[LOSS_SAMPLES] += number_in(value, "userspace_lost_samples=");
			stats->loss[LOSS_SIDE_BAND] +=
				number_in(value, "userspace_lost_non_samples=");
		}
	}
}
