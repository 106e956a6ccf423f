#include "decoder/perf/stream.h"

#include <unistd.h>
#include <zstd.h>

enum {
	HEADER_SIZE = sizeof(struct perf_event_header),
	WINDOW_SIZE = 2 << 16, /* twice the largest record */
	READ_AFTER_PAYLOAD = 4096,
};

/* Bytes that have arrived and are not yet used. */
struct window {
	size_t start, end;
	uint8_t bytes[WINDOW_SIZE];
};

struct perf_stream {
	struct perf_file *file;
	int descriptor;
	struct perf_section unread;
	size_t read_size;
	struct window stored;

	/* All compressed records form one zstd stream, and inner records straddle outer ones. */
	ZSTD_DStream *zstd;
	ZSTD_inBuffer packed;
	struct window unpacked;
};

static size_t window_size(const struct window *window)
{
	return window->end - window->start;
}

static void window_make_room(struct window *window)
{
	memmove(window->bytes, window->bytes + window->start, window_size(window));
	window->end -= window->start;
	window->start = 0;
}

enum taken {
	TAKEN_RECORD,
	TAKEN_NOTHING, /* the record has not arrived in full */
	TAKEN_BROKEN,
};

static enum taken window_take(struct window *window, struct perf_record *record)
{
	const uint8_t *bytes = window->bytes + window->start;
	if (window_size(window) < HEADER_SIZE)
		return TAKEN_NOTHING;
	size_t size = load_u32(bytes + 4) >> 16;
	if (size < HEADER_SIZE)
		return TAKEN_BROKEN;
	if (size > window_size(window))
		return TAKEN_NOTHING;
	record->type = load_u32(bytes);
	record->misc = load_u32(bytes + 4);
	record->body = cursor_over(bytes + HEADER_SIZE, size - HEADER_SIZE);
	record->payload = (struct perf_section){0};
	window->start += size;
	return TAKEN_RECORD;
}

struct perf_stream *perf_stream_new(struct perf_file *file, const struct perf_part *part)
{
	struct perf_stream *stream = g_new0(struct perf_stream, 1);
	stream->file = file;
	stream->descriptor = part->descriptor;
	stream->unread = part->section;
	stream->read_size = WINDOW_SIZE;
	stream->zstd = ZSTD_createDStream();
	return stream;
}

void perf_stream_free(struct perf_stream *stream)
{
	ZSTD_freeDStream(stream->zstd);
	g_free(stream);
}

/* Ends the stream, which is cut if it has bytes left over. */
static bool finish(struct perf_stream *stream)
{
	stream->file->data_is_cut |= stream->unread.size || window_size(&stream->stored) ||
				     window_size(&stream->unpacked) ||
				     stream->packed.pos < stream->packed.size;
	return false;
}

static void advance(struct perf_section *section, uint64_t size)
{
	section->offset += size;
	section->size -= size;
}

static bool read_more(struct perf_stream *stream)
{
	struct window *window = &stream->stored;
	window_make_room(window);
	size_t wanted = MIN(MIN(WINDOW_SIZE - window->end, stream->read_size), stream->unread.size);
	ssize_t size = pread(stream->descriptor, window->bytes + window->end, wanted,
			     stream->unread.offset);
	if (size <= 0)
		return false;
	window->end += size;
	advance(&stream->unread, size);
	stream->read_size = WINDOW_SIZE;
	return true;
}

/* The bytes that follow a record beyond the size in its header. */
static uint64_t payload_size(const struct perf_record *record)
{
	struct cursor body = record->body;
	switch (record->type) {
	case PERF_RECORD_AUXTRACE:
		return cursor_u64(&body);
	case PERF_RECORD_TRACING_DATA:
		/* Early versions of simpleperf keep the data within the record. */
		return body.left <= 8 ? cursor_u32(&body) : 0;
	default:
		/* In simpleperf's own records, `misc` is the high half of the size. */
		return perf_is_simpleperf_record(record->type) ? (uint64_t)record->misc << 16 : 0;
	}
}

static void locate_payload(struct perf_stream *stream, struct perf_record *record)
{
	size_t buffered = window_size(&stream->stored);
	uint64_t offset = stream->unread.offset - buffered, size = payload_size(record);
	if (record->type == PERF_RECORD_FEATURE && record->body.left >= 8) {
		size_t feature_size = record->body.left - 8;
		record->payload = (struct perf_section){offset - feature_size, feature_size};
	}
	if (!size)
		return;
	record->payload = (struct perf_section){offset, MIN(size, buffered + stream->unread.size)};
	stream->file->data_is_cut |= record->payload.size < size;
	stream->stored.start += MIN(size, buffered);
	if (size > buffered) {
		advance(&stream->unread, record->payload.size - buffered);
		stream->read_size = READ_AFTER_PAYLOAD; /* another one probably follows */
	}
}

static bool next_stored(struct perf_stream *stream, struct perf_record *record)
{
	enum taken taken;
	do
		taken = window_take(&stream->stored, record);
	while (taken == TAKEN_NOTHING && read_more(stream));
	if (taken == TAKEN_RECORD && record->type >= PERF_RECORD_FIRST_USER)
		locate_payload(stream, record);
	return taken == TAKEN_RECORD;
}

static enum taken next_unpacked(struct perf_stream *stream, struct perf_record *record)
{
	struct window *window = &stream->unpacked;
	enum taken taken;
	while ((taken = window_take(window, record)) == TAKEN_NOTHING && stream->packed.src) {
		window_make_room(window);
		ZSTD_outBuffer out = {window->bytes, WINDOW_SIZE, window->end};
		size_t read = stream->packed.pos;
		if (ZSTD_isError(ZSTD_decompressStream(stream->zstd, &out, &stream->packed)))
			return TAKEN_BROKEN;
		if (out.pos == window->end && stream->packed.pos == read)
			stream->packed = (ZSTD_inBuffer){0};
		window->end = out.pos;
	}
	return taken;
}

bool perf_stream_next(struct perf_stream *stream, struct perf_record *record)
{
	for (;;) {
		enum taken taken = next_unpacked(stream, record);
		if (taken == TAKEN_RECORD)
			return true;
		if (taken == TAKEN_BROKEN || !next_stored(stream, record))
			return finish(stream);
		if (record->type != PERF_RECORD_COMPRESSED &&
		    record->type != PERF_RECORD_COMPRESSED2)
			return true;
		struct cursor *body = &record->body;
		uint64_t size =
			record->type == PERF_RECORD_COMPRESSED2 ? cursor_u64(body) : body->left;
		stream->packed = (ZSTD_inBuffer){body->at, MIN(size, body->left), 0};
		stream->file->is_compressed = true;
	}
}
