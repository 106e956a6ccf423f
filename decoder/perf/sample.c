#include "decoder/perf/sample.h"

static size_t size_of_words(uint64_t present)
{
	return 8 * __builtin_popcountll(present);
}

/* Without an identifier in front, all events share a layout, and the id is found by it. */
static const struct perf_event_attr *event_of(const struct perf_file *file, struct cursor body)
{
	const struct perf_event_attr *first = g_ptr_array_index(file->events, 0);
	uint64_t fields = first->sample_type;
	if (!(fields & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
		return first;
	if (!(fields & PERF_SAMPLE_IDENTIFIER))
		cursor_take(&body, size_of_words(fields & (PERF_SAMPLE_IP | PERF_SAMPLE_TID |
							   PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)));
	return g_hash_table_lookup(file->event_by_id, GSIZE_TO_POINTER(cursor_u64(&body))) ?: first;
}

static void skip_counter_values(struct cursor *body, uint64_t format)
{
	uint32_t count = format & PERF_FORMAT_GROUP ? cursor_u64(body) : 1;
	cursor_take(body, size_of_words(format & (PERF_FORMAT_TOTAL_TIME_ENABLED |
						  PERF_FORMAT_TOTAL_TIME_RUNNING)));
	cursor_take(body,
		    count * (8 + size_of_words(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST))));
}

bool perf_sample_parse(const struct perf_file *file, struct cursor body, struct perf_sample *sample)
{
	if (!file->events->len)
		return false;
	*sample = (struct perf_sample){.event = event_of(file, body), .cpu = -1};
	uint64_t fields = sample->event->sample_type;
	cursor_take(&body, size_of_words(fields & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
						   PERF_SAMPLE_TID)));
	if (fields & PERF_SAMPLE_TIME)
		sample->time = cursor_u64(&body);
	cursor_take(&body, size_of_words(fields & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
						   PERF_SAMPLE_STREAM_ID)));
	if (fields & PERF_SAMPLE_CPU)
		sample->cpu = (uint32_t)cursor_u64(&body);
	cursor_take(&body, size_of_words(fields & PERF_SAMPLE_PERIOD));
	if (fields & PERF_SAMPLE_READ)
		skip_counter_values(&body, sample->event->read_format);
	if (fields & PERF_SAMPLE_CALLCHAIN)
		cursor_take(&body, (uint64_t)(uint32_t)cursor_u64(&body) * 8);
	if (fields & PERF_SAMPLE_RAW) {
		uint32_t size = cursor_u32(&body);
		sample->raw = cursor_over(cursor_take(&body, size), size);
	}
	return !body.overrun;
}
