/*
 * In a frame, odd bytes are data. An even byte with bit 0 set is a new ID; otherwise it is data,
 * whose own bit 0 is kept in the last byte.
 */
#include "decoder/coresight/frames.h"

#include "core/base/cursor.h"

#define BARRIER_HALF 0x7fffffff7fffffff
#define EVEN_BYTES_BIT_0 0x0001000100010001

/* Streams are sized for the worst case while frames are unpacked, and trimmed afterwards. */
struct unpacking {
	struct streams *streams;
	size_t room;
	uint8_t *ends[TRACE_IDS];
};

GByteArray *streams_get(struct streams *streams, uint8_t id)
{
	if (!streams->by_id[id]) {
		streams->by_id[id] = g_byte_array_new();
		streams->ids[streams->id_count++] = id;
	}
	return streams->by_id[id];
}

void streams_reset(struct streams *streams)
{
	for (size_t i = 0; i < streams->id_count; i++)
		g_clear_pointer(&streams->by_id[streams->ids[i]], g_byte_array_unref);
	streams->id_count = 0;
	streams->current_id = 0;
}

static uint8_t **end_of_current(struct unpacking *unpacking)
{
	uint8_t id = unpacking->streams->current_id;
	if (!unpacking->ends[id]) {
		GByteArray *bytes = streams_get(unpacking->streams, id);
		size_t size = bytes->len;
		unpacking->ends[id] =
			g_byte_array_set_size(bytes, size + unpacking->room)->data + size;
	}
	return &unpacking->ends[id];
}

static void unpack_mixed_frame(struct unpacking *unpacking, const uint8_t *frame)
{
	uint8_t **end = end_of_current(unpacking), *out = *end;
	for (size_t i = 0; i < FRAME_SIZE; i += 2) {
		bool flag = frame[FRAME_SIZE - 1] >> i / 2 & 1, has_odd_byte = i + 2 < FRAME_SIZE;
		if (frame[i] & 1) {
			/* The flag leaves the byte after a new ID with the old one. */
			if (flag && has_odd_byte)
				*out++ = frame[i + 1];
			has_odd_byte &= !flag;
			*end = out;
			unpacking->streams->current_id =
				frame[i] >> 1 < TRACE_IDS ? frame[i] >> 1 : 0;
			end = end_of_current(unpacking);
			out = *end;
		} else {
			*out++ = frame[i] | flag;
		}
		if (has_odd_byte)
			*out++ = frame[i + 1];
	}
	*end = out;
}

/* Moves four flags to bit 0 of the four even bytes of a word. */
static uint64_t spread(uint64_t flags)
{
	return flags * 0x0000200040008001 & EVEN_BYTES_BIT_0;
}

/* Nearly all frames hold no ID. Returns how many such frames it unpacked. */
static size_t unpack_plain_frames(uint8_t **end, const uint8_t *frames, size_t count)
{
	uint8_t *out = *end;
	size_t done = 0;
	for (; done < count; done++, frames += FRAME_SIZE, out += FRAME_SIZE - 1) {
		uint64_t low = load_u64(frames), high = load_u64(frames + 8);
		if ((low | high) & EVEN_BYTES_BIT_0)
			break;
		uint64_t words[] = {GUINT64_TO_LE(low | spread(high >> 56 & 0xf)),
				    GUINT64_TO_LE(high | spread(high >> 60))};
		memcpy(out, &words[0], 8);
		memcpy(out + 8, &words[1], 8);
	}
	*end = out;
	return done;
}

static bool is_barrier(const uint8_t *frame)
{
	return load_u64(frame) == BARRIER_HALF && load_u64(frame + 8) == BARRIER_HALF;
}

size_t frames_unpack(struct streams *streams, const uint8_t *frames, size_t count)
{
	struct unpacking unpacking = {streams, count * FRAME_SIZE, {0}};
	size_t done = 0;
	while (done < count) {
		done += unpack_plain_frames(end_of_current(&unpacking), frames + done * FRAME_SIZE,
					    count - done);
		if (done == count || is_barrier(frames + done * FRAME_SIZE))
			break;
		unpack_mixed_frame(&unpacking, frames + done++ * FRAME_SIZE);
	}
	for (size_t i = 0; i < streams->id_count; i++) {
		uint8_t id = streams->ids[i];
		GByteArray *bytes = streams->by_id[id];
		if (unpacking.ends[id])
			g_byte_array_set_size(bytes, id ? unpacking.ends[id] - bytes->data : 0);
	}
	return done;
}
