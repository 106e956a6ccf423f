#include "core/perf_data/records.h"

#include <unistd.h>
#include <zstd.h>

#include "core/perf_data/framing.h"

enum {
	HEADER_SIZE = sizeof(struct perf_event_header),
	QUEUE_SIZE = 2 << 16, /* twice the largest record */
	READ_AFTER_PAYLOAD = 4096,
};

/* Records shrink about tenfold. Samples shrink more but use no memory, so only their headers count.
 */
enum {
	FREELY_UNPACKED = 32 << 20,
	MAX_PACKING_RATIO = 256,
};

/* Bytes that have arrived and are not yet used. */
struct byte_queue {
	size_t start, end;
	uint8_t bytes[QUEUE_SIZE];
};

/* The records of one part. */
struct perf_stream {
	struct perf_file *file;
	struct perf_part unread;
	size_t read_size;
	struct byte_queue stored;

	/* All compressed records form one zstd stream, and inner records straddle outer ones. */
	ZSTD_DStream *zstd;
	ZSTD_inBuffer packed;
	struct byte_queue unpacked;
	bool has_packed, is_last_packed;
	int64_t allowance; /* of bytes yet to unpack */
};

static size_t queue_size(const struct byte_queue *queue)
{
	return queue->end - queue->start;
}

static void queue_make_room(struct byte_queue *queue)
{
	memmove(queue->bytes, queue->bytes + queue->start, queue_size(queue));
	queue->end -= queue->start;
	queue->start = 0;
}

enum taken {
	TAKEN_RECORD,
	TAKEN_NOTHING, /* the record has not arrived in full */
	TAKEN_BROKEN,
};

static enum taken queue_take(struct byte_queue *queue, struct perf_record *record)
{
	const uint8_t *bytes = queue->bytes + queue->start;
	if (queue_size(queue) < HEADER_SIZE)
		return TAKEN_NOTHING;
	size_t size = load_u32(bytes + 4) >> 16;
	if (size < HEADER_SIZE)
		return TAKEN_BROKEN;
	if (size > queue_size(queue))
		return TAKEN_NOTHING;
	record->type = load_u32(bytes);
	record->misc = load_u32(bytes + 4);
	record->body = cursor_over(bytes + HEADER_SIZE, size - HEADER_SIZE);
	record->payload = (struct perf_section){0};
	queue->start += size;
	return TAKEN_RECORD;
}

/* Ends the stream, which is cut if it has bytes left over. */
static bool finish(struct perf_stream *stream)
{
	stream->file->data_is_cut |= stream->unread.section.size || queue_size(&stream->stored) ||
				     queue_size(&stream->unpacked) ||
				     stream->packed.pos < stream->packed.size ||
				     stream->is_last_packed;
	return false;
}

static bool read_more(struct perf_stream *stream)
{
	struct byte_queue *queue = &stream->stored;
	queue_make_room(queue);
	size_t wanted =
		MIN(MIN(QUEUE_SIZE - queue->end, stream->read_size), stream->unread.section.size);
	ssize_t size = pread(stream->unread.descriptor, queue->bytes + queue->end, wanted,
			     stream->unread.section.offset);
	if (size <= 0)
		return false;
	queue->end += size;
	perf_section_skip(&stream->unread.section, size);
	stream->read_size = QUEUE_SIZE;
	return true;
}

/* All that is not yet used, whether it has arrived or not. */
static struct perf_part rest_of(const struct perf_stream *stream)
{
	struct perf_part rest = stream->unread;
	rest.section.offset -= queue_size(&stream->stored);
	rest.section.size += queue_size(&stream->stored);
	return rest;
}

static void go_to(struct perf_stream *stream, struct perf_part rest)
{
	if (rest.section.offset <= stream->unread.section.offset) {
		stream->stored.start =
			stream->stored.end - (stream->unread.section.offset - rest.section.offset);
		return;
	}
	stream->stored.start = stream->stored.end;
	stream->unread = rest;
	stream->read_size = READ_AFTER_PAYLOAD; /* another one probably follows */
}

/* Passes what follows the record that was just taken. */
static void locate_payload(struct perf_stream *stream, struct perf_record *record, uint64_t size)
{
	struct perf_part rest = rest_of(stream);
	if (record->type == PERF_RECORD_FEATURE && record->body.left >= 8)
		record->payload = (struct perf_section){
			rest.section.offset - (record->body.left - 8), record->body.left - 8};
	if (!size)
		return;
	record->payload = (struct perf_section){rest.section.offset, MIN(size, rest.section.size)};
	stream->file->data_is_cut |= record->payload.size < size;
	perf_section_skip(&rest.section, record->payload.size);
	go_to(stream, rest);
}

/* Puts the last record back if its length is wrong. The next header mostly shows that it is not. */
static bool confirm(struct perf_stream *stream, struct perf_record *record)
{
	struct byte_queue *queue = &stream->stored;
	size_t size = HEADER_SIZE + record->body.left;
	bool is_kernels = record->type < PERF_RECORD_FIRST_USER;
	uint64_t payload =
		is_kernels ? 0 : framing_payload_size(record->type, record->misc, record->body);
	const uint8_t *next = queue->bytes + queue->start;
	if (payload || size % 8 || queue_size(queue) < HEADER_SIZE ||
	    !framing_is_plausible(next - size) || !framing_is_plausible(next)) {
		queue->start -= size;
		if (!framing_is_sound(rest_of(stream)))
			return false;
		queue->start += size;
	}
	if (!is_kernels)
		locate_payload(stream, record, payload);
	return true;
}

static enum taken take_stored(struct perf_stream *stream, struct perf_record *record)
{
	enum taken taken;
	do
		taken = queue_take(&stream->stored, record);
	while (taken == TAKEN_NOTHING && read_more(stream));
	if (taken == TAKEN_RECORD)
		return confirm(stream, record) ? TAKEN_RECORD : TAKEN_BROKEN;
	if (taken == TAKEN_NOTHING && queue_size(&stream->stored) &&
	    (stream->unread.is_whole || !framing_is_sound(rest_of(stream))))
		return TAKEN_BROKEN;
	return taken;
}

static bool next_stored(struct perf_stream *stream, struct perf_record *record)
{
	enum taken taken;
	/* A zstd stream cannot be taken up again after a hole. */
	while ((taken = take_stored(stream, record)) == TAKEN_BROKEN && !stream->has_packed) {
		stream->file->data_is_cut = true;
		struct perf_part rest = rest_of(stream);
		perf_section_skip(&rest.section, 1);
		perf_section_skip(&rest.section, framing_search(rest));
		go_to(stream, rest);
	}
	return taken == TAKEN_RECORD;
}

static enum taken next_unpacked(struct perf_stream *stream, struct perf_record *record)
{
	struct byte_queue *queue = &stream->unpacked;
	enum taken taken;
	while ((taken = queue_take(queue, record)) == TAKEN_NOTHING && stream->packed.src) {
		queue_make_room(queue);
		ZSTD_outBuffer out = {queue->bytes, QUEUE_SIZE, queue->end};
		size_t read = stream->packed.pos;
		if (ZSTD_isError(ZSTD_decompressStream(stream->zstd, &out, &stream->packed)))
			return TAKEN_BROKEN;
		if (out.pos == queue->end && stream->packed.pos == read)
			stream->packed = (ZSTD_inBuffer){0};
		queue->end = out.pos;
	}
	return taken;
}

static bool may_unpack(struct perf_stream *stream, const struct perf_record *record)
{
	stream->allowance -=
		HEADER_SIZE + (record->type == PERF_RECORD_SAMPLE ? 0 : record->body.left);
	stream->file->expands_too_far |= stream->allowance < 0;
	return stream->allowance >= 0;
}

static void add_packed(struct perf_stream *stream, uint32_t type, struct cursor body)
{
	uint64_t size = type == PERF_RECORD_COMPRESSED2 ? cursor_u64(&body) : body.left;
	/* Some versions of perf put several records under one header, whose size then wraps. */
	stream->is_last_packed = size > body.left;
	stream->packed = (ZSTD_inBuffer){body.at, MIN(size, body.left), 0};
	stream->allowance += MAX_PACKING_RATIO * stream->packed.size;
	stream->file->is_compressed = stream->has_packed = true;
}

/* After a broken record it resumes at the next sound ones, unless the part is compressed. */
static bool next_in_part(struct perf_stream *stream, struct perf_record *record)
{
	for (;;) {
		enum taken taken = next_unpacked(stream, record);
		if (taken == TAKEN_RECORD)
			return may_unpack(stream, record);
		if (taken == TAKEN_BROKEN || stream->is_last_packed || !next_stored(stream, record))
			return finish(stream);
		if (record->type != PERF_RECORD_COMPRESSED &&
		    record->type != PERF_RECORD_COMPRESSED2)
			return true;
		add_packed(stream, record->type, record->body);
	}
}

struct perf_records {
	struct perf_stream stream;
	size_t parts_begun;
	uint64_t count;
	kernel_time_t latest;
};

struct perf_records *perf_records_new(struct perf_file *file)
{
	struct perf_records *records = g_new0(struct perf_records, 1);
	records->stream.file = file;
	return records;
}

void perf_records_free(struct perf_records *records)
{
	ZSTD_freeDStream(records->stream.zstd);
	g_free(records);
}

static bool next_in_any_part(struct perf_records *records, struct perf_record *record)
{
	struct perf_stream *stream = &records->stream;
	struct perf_file *file = stream->file;
	while (!records->parts_begun || !next_in_part(stream, record)) {
		if (records->parts_begun == file->parts->len || file->expands_too_far)
			return false;
		ZSTD_freeDStream(stream->zstd);
		memset(stream, 0, sizeof(*stream));
		stream->file = file;
		stream->unread =
			g_array_index(file->parts, struct perf_part, records->parts_begun++);
		stream->allowance = FREELY_UNPACKED;
		stream->read_size = QUEUE_SIZE;
		stream->zstd = ZSTD_createDStream();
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
	const struct perf_file *file = records->stream.file;
	record->pid = record->tid = record->cpu = -1;
	record->time = records->latest;
	record->event = record->type < PERF_RECORD_FIRST_USER
				? evlist_writer_of(&file->events, record->type, record->body)
				: NULL;
	if (record->event && record->type != PERF_RECORD_SAMPLE)
		parse_trailer(&record->event->attr, record);
	records->count++;
	if (!perf_events_are_timed(file))
		record->time = records->count;
	records->latest = MAX(records->latest, record->time);
	return true;
}
