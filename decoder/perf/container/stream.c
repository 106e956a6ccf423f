#include "decoder/perf/container/stream.h"

#include <unistd.h>
#include <zstd.h>

#include "decoder/perf/container/framing.h"

enum {
	HEADER_SIZE = sizeof(struct perf_event_header),
	WINDOW_SIZE = 2 << 16, /* twice the largest record */
	READ_AFTER_PAYLOAD = 4096,
};

/* Records shrink about tenfold. Samples can shrink more, but are not kept: only headers count. */
enum {
	FREELY_UNPACKED = 32 << 20,
	MAX_PACKING_RATIO = 256,
};

/* Bytes that have arrived and are not yet used. */
struct window {
	size_t start, end;
	uint8_t bytes[WINDOW_SIZE];
};

struct perf_stream {
	struct perf_file *file;
	struct perf_part unread;
	size_t read_size;
	struct window stored;

	/* All compressed records form one zstd stream, and inner records straddle outer ones. */
	ZSTD_DStream *zstd;
	ZSTD_inBuffer packed;
	struct window unpacked;
	bool has_packed, is_last_packed;
	int64_t allowance; /* of bytes yet to unpack */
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
	stream->unread = *part;
	stream->allowance = FREELY_UNPACKED;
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
	stream->file->data_is_cut |= stream->unread.section.size || window_size(&stream->stored) ||
				     window_size(&stream->unpacked) ||
				     stream->packed.pos < stream->packed.size ||
				     stream->is_last_packed;
	return false;
}

static bool read_more(struct perf_stream *stream)
{
	struct window *window = &stream->stored;
	window_make_room(window);
	size_t wanted =
		MIN(MIN(WINDOW_SIZE - window->end, stream->read_size), stream->unread.section.size);
	ssize_t size = pread(stream->unread.descriptor, window->bytes + window->end, wanted,
			     stream->unread.section.offset);
	if (size <= 0)
		return false;
	window->end += size;
	perf_section_skip(&stream->unread.section, size);
	stream->read_size = WINDOW_SIZE;
	return true;
}

/* All that is not yet used, whether it has arrived or not. */
static struct perf_part rest_of(const struct perf_stream *stream)
{
	struct perf_part rest = stream->unread;
	rest.section.offset -= window_size(&stream->stored);
	rest.section.size += window_size(&stream->stored);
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

/* Keeps the record that was just taken, or puts it back. The next header mostly settles that. */
static bool confirm(struct perf_stream *stream, struct perf_record *record)
{
	struct window *window = &stream->stored;
	size_t size = HEADER_SIZE + record->body.left;
	bool is_kernels = record->type < PERF_RECORD_FIRST_USER;
	uint64_t payload =
		is_kernels ? 0 : framing_payload_size(record->type, record->misc, record->body);
	const uint8_t *next = window->bytes + window->start;
	if (payload || size % 8 || window_size(window) < HEADER_SIZE ||
	    !framing_is_plausible(next - size) || !framing_is_plausible(next)) {
		window->start -= size;
		if (!framing_is_sound(rest_of(stream)))
			return false;
		window->start += size;
	}
	if (!is_kernels)
		locate_payload(stream, record, payload);
	return true;
}

static enum taken take_stored(struct perf_stream *stream, struct perf_record *record)
{
	enum taken taken;
	do
		taken = window_take(&stream->stored, record);
	while (taken == TAKEN_NOTHING && read_more(stream));
	if (taken == TAKEN_RECORD)
		return confirm(stream, record) ? TAKEN_RECORD : TAKEN_BROKEN;
	if (taken == TAKEN_NOTHING && window_size(&stream->stored) &&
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

static bool may_unpack(struct perf_stream *stream, const struct perf_record *record)
{
	stream->allowance -=
		HEADER_SIZE + (record->type == PERF_RECORD_SAMPLE ? 0 : record->body.left);
	stream->file->is_overpacked |= stream->allowance < 0;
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

bool perf_stream_next(struct perf_stream *stream, struct perf_record *record)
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
