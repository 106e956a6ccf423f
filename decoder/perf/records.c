#include "decoder/perf/records.h"

#include <zstd.h>

enum {
	HEADER_SIZE = sizeof(struct perf_event_header),
	MAX_RECORD_SIZE = UINT16_MAX
};

struct perf_records {
	struct perf_file *file;
	uint64_t offset;
	uint64_t count;
	kernel_time_t latest;
	bool timed;
	uint8_t stored[MAX_RECORD_SIZE];

	/* All compressed records form one zstd stream, and inner records straddle outer ones. */
	ZSTD_DStream *zstd;
	ZSTD_inBuffer packed;
	size_t unpacked_start, unpacked_end;
	uint8_t unpacked[2 * MAX_RECORD_SIZE];
};

bool perf_events_are_timed(const struct perf_file *file)
{
	for (size_t i = 0; i < file->events->len; i++) {
		const struct perf_event_attr *event = g_ptr_array_index(file->events, i);
		if (!event->sample_id_all || !(event->sample_type & PERF_SAMPLE_TIME))
			return false;
	}
	return true;
}

struct perf_records *perf_records_new(struct perf_file *file)
{
	struct perf_records *records = g_new0(struct perf_records, 1);
	records->file = file;
	records->offset = file->data.offset;
	records->timed = perf_events_are_timed(file);
	records->zstd = ZSTD_createDStream();
	fseeko(file->stream, records->offset, SEEK_SET);
	return records;
}

void perf_records_free(struct perf_records *records)
{
	ZSTD_freeDStream(records->zstd);
	g_free(records);
}

static size_t record_size(const uint8_t *header)
{
	return load_u32(header + 4) >> 16;
}

static struct perf_record parse_header(const uint8_t *bytes)
{
	return (struct perf_record){
		.type = load_u32(bytes),
		.misc = load_u32(bytes + 4),
		.body = cursor_over(bytes + HEADER_SIZE, record_size(bytes) - HEADER_SIZE),
		.pid = -1,
		.tid = -1,
		.cpu = -1,
	};
}

static uint64_t bytes_left(const struct perf_records *records)
{
	return records->file->data.offset + records->file->data.size - records->offset;
}

static bool give_up(struct perf_records *records)
{
	records->file->data_is_cut = true;
	records->offset += bytes_left(records);
	return false;
}

static bool read_bytes(struct perf_records *records, uint8_t *bytes, size_t size)
{
	if (size > bytes_left(records) || fread(bytes, 1, size, records->file->stream) != size)
		return false;
	records->offset += size;
	return true;
}

static void skip_payload(struct perf_records *records, struct perf_record *record)
{
	struct cursor body = record->body;
	uint64_t size = record->type == PERF_RECORD_AUXTRACE	   ? cursor_u64(&body)
			: record->type == PERF_RECORD_TRACING_DATA ? cursor_u32(&body)
								   : 0;
	if (!size)
		return;
	record->payload = (struct perf_section){records->offset, MIN(size, bytes_left(records))};
	records->file->data_is_cut |= record->payload.size < size;
	records->offset += record->payload.size;
	fseeko(records->file->stream, records->offset, SEEK_SET);
}

static bool next_stored(struct perf_records *records, struct perf_record *record)
{
	if (!bytes_left(records)) {
		records->file->data_is_cut |= records->unpacked_start < records->unpacked_end;
		return false;
	}
	uint8_t *bytes = records->stored;
	if (!read_bytes(records, bytes, HEADER_SIZE) || record_size(bytes) < HEADER_SIZE ||
	    !read_bytes(records, bytes + HEADER_SIZE, record_size(bytes) - HEADER_SIZE))
		return give_up(records);
	*record = parse_header(bytes);
	skip_payload(records, record);
	return true;
}

/* False if nothing more can be unpacked before the next compressed record. */
static bool unpack_more(struct perf_records *records)
{
	if (!records->packed.src)
		return false;
	size_t kept = records->unpacked_end - records->unpacked_start, read = records->packed.pos;
	memmove(records->unpacked, records->unpacked + records->unpacked_start, kept);
	ZSTD_outBuffer out = {records->unpacked, sizeof(records->unpacked), kept};
	bool damaged = ZSTD_isError(ZSTD_decompressStream(records->zstd, &out, &records->packed));
	records->unpacked_start = 0;
	records->unpacked_end = out.pos;
	if (!damaged && (out.pos > kept || records->packed.pos > read))
		return true;
	records->packed.src = NULL;
	return damaged && give_up(records);
}

static bool next_unpacked(struct perf_records *records, struct perf_record *record)
{
	do {
		const uint8_t *bytes = records->unpacked + records->unpacked_start;
		size_t available = records->unpacked_end - records->unpacked_start;
		if (available < HEADER_SIZE || available < record_size(bytes))
			continue;
		if (record_size(bytes) < HEADER_SIZE)
			return give_up(records);
		*record = parse_header(bytes);
		records->unpacked_start += record_size(bytes);
		return true;
	} while (unpack_more(records));
	return false;
}

static bool next_record(struct perf_records *records, struct perf_record *record)
{
	while (!next_unpacked(records, record)) {
		if (!next_stored(records, record))
			return false;
		if (record->type != PERF_RECORD_COMPRESSED &&
		    record->type != PERF_RECORD_COMPRESSED2)
			return true;
		struct cursor *body = &record->body;
		uint64_t size =
			record->type == PERF_RECORD_COMPRESSED2 ? cursor_u64(body) : body->left;
		records->packed = (ZSTD_inBuffer){body->at, MIN(size, body->left), 0};
	}
	return true;
}

/* Events may differ in their layout only if each record ends with its event's id. */
static const struct perf_event_attr *event_of(const struct perf_file *file, struct cursor body)
{
	const struct perf_event_attr *first = g_ptr_array_index(file->events, 0);
	if (!(first->sample_type & PERF_SAMPLE_IDENTIFIER) || body.left < 8)
		return first;
	uint64_t id = load_u64(body.at + body.left - 8);
	return g_hash_table_lookup(file->event_by_id, GSIZE_TO_POINTER(id)) ?: first;
}

static void parse_trailer(const struct perf_event_attr *event, struct perf_record *record)
{
	uint64_t fields = event->sample_type &
			  (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
			   PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER);
	size_t size = 8 * __builtin_popcountll(fields);
	if (!event->sample_id_all || size > record->body.left)
		return;
	struct cursor trailer = cursor_over(record->body.at + record->body.left - size, size);
	if (fields & PERF_SAMPLE_TID) {
		record->pid = cursor_u32(&trailer);
		record->tid = cursor_u32(&trailer);
	}
	if (fields & PERF_SAMPLE_TIME)
		record->time = cursor_u64(&trailer);
	cursor_take(&trailer,
		    8 * __builtin_popcountll(fields & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)));
	if (fields & PERF_SAMPLE_CPU)
		record->cpu = cursor_u32(&trailer);
}

bool perf_records_next(struct perf_records *records, struct perf_record *record)
{
	struct perf_file *file = records->file;
	if (!next_record(records, record))
		return false;
	record->time = records->latest;
	if (record->type == PERF_RECORD_ATTR) {
		perf_file_add_event(file, record->body);
		records->timed = perf_events_are_timed(file);
	} else if (record->type < PERF_RECORD_FIRST_USER && record->type != PERF_RECORD_SAMPLE &&
		   file->events->len) {
		parse_trailer(event_of(file, record->body), record);
	}
	records->count++;
	if (!records->timed)
		record->time = records->count;
	records->latest = MAX(records->latest, record->time);
	return true;
}
