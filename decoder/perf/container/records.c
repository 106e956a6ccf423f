#include "decoder/perf/container/records.h"

#include "decoder/perf/container/stream.h"

struct perf_records {
	struct perf_file *file;
	size_t parts_begun;
	struct perf_stream *stream; /* NULL between parts */
	uint64_t count;
	kernel_time_t latest;
};

struct perf_records *perf_records_new(struct perf_file *file)
{
	struct perf_records *records = g_new0(struct perf_records, 1);
	records->file = file;
	return records;
}

void perf_records_free(struct perf_records *records)
{
	g_clear_pointer(&records->stream, perf_stream_free);
	g_free(records);
}

static bool next_in_any_part(struct perf_records *records, struct perf_record *record)
{
	const GArray *parts = records->file->parts;
	while (!records->stream || !perf_stream_next(records->stream, record)) {
		g_clear_pointer(&records->stream, perf_stream_free);
		if (records->parts_begun == parts->len || records->file->is_overpacked)
			return false;
		records->stream =
			perf_stream_new(records->file, &g_array_index(parts, struct perf_part,
								      records->parts_begun));
		records->parts_begun++;
	}
	return true;
}

static void parse_trailer(const struct perf_event_attr *attr, struct perf_record *record)
{
	uint64_t fields = attr->sample_type &
			  (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
			   PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER);
	size_t size = size_of_words(fields);
	if (!attr->sample_id_all || size > record->body.left)
		return;
	struct cursor trailer = cursor_over(record->body.at + record->body.left - size, size);
	if (fields & PERF_SAMPLE_TID) {
		record->pid = cursor_u32(&trailer);
		record->tid = cursor_u32(&trailer);
	}
	if (fields & PERF_SAMPLE_TIME)
		record->time = cursor_u64(&trailer);
	cursor_take(&trailer, size_of_words(fields & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)));
	if (fields & PERF_SAMPLE_CPU)
		record->cpu = cursor_u32(&trailer);
}

bool perf_records_next(struct perf_records *records, struct perf_record *record)
{
	if (!next_in_any_part(records, record))
		return false;
	record->pid = record->tid = record->cpu = -1;
	record->time = records->latest;
	record->event = record->type < PERF_RECORD_FIRST_USER
				? perf_event_of(records->file, record->type, record->body)
				: NULL;
	if (record->event && record->type != PERF_RECORD_SAMPLE)
		parse_trailer(&record->event->attr, record);
	records->count++;
	if (!perf_events_are_timed(records->file))
		record->time = records->count;
	records->latest = MAX(records->latest, record->time);
	return true;
}
