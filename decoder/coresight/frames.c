/*
 * In a frame, odd bytes are data. An even byte with bit 0 set is a new ID; otherwise it is data,
 * whose own bit 0 is kept in the last byte.
 */
#include "decoder/coresight/frames.h"

#define BARRIER_HALF 0x7fffffff7fffffff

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

static void make_room(struct unpacking *unpacking, uint8_t id)
{
	GByteArray *bytes = streams_get(unpacking->streams, id);
	size_t size = bytes->len;
	unpacking->ends[id] = g_byte_array_set_size(bytes, size + unpacking->room)->data + size;
}

static inline uint8_t **end_of_current(struct unpacking *unpacking)
{
	uint8_t id = unpacking->streams->current_id;
	if (G_UNLIKELY(!unpacking->ends[id]))
		make_room(unpacking, id);
	return &unpacking->ends[id];
}

/* The compiler makes this SSE2 or NEON, and scalar code elsewhere. */
typedef uint8_t frame_vector __attribute__((vector_size(FRAME_SIZE)));

/*
 * Stores a frame's bytes from `from` on, with each flag back in bit 0 of its even byte. It reads
 * and writes FRAME_SIZE bytes, whatever `from` is.
 */
static inline void store_data(uint8_t *out, const uint8_t *frame, size_t from)
{
	static const uint8_t flag_of[2 * FRAME_SIZE] = {1,  0, 2,  0, 4,  0, 8,	 0,
							16, 0, 32, 0, 64, 0, 128};
	frame_vector bytes, flags;
	memcpy(&bytes, frame + from, FRAME_SIZE);
	memcpy(&flags, flag_of + from, FRAME_SIZE);
	bytes |= (frame_vector)((flags & frame[FRAME_SIZE - 1]) != 0) & 1;
	memcpy(out, &bytes, FRAME_SIZE);
}

/* Ends the current stream's bytes at the ID at `at`, and returns where the new one's start. */
static size_t change_id(struct unpacking *unpacking, const uint8_t *frame, size_t from, size_t at)
{
	uint8_t **end = end_of_current(unpacking), *out = *end;
	store_data(out, frame, from);
	/* The flag leaves the byte after a new ID with the old one. */
	bool is_delayed = (frame[FRAME_SIZE - 1] >> at / 2 & 1) & (at + 2 < FRAME_SIZE);
	out[at - from] = frame[at + 1];
	*end = out + (at - from) + is_delayed;
	uint8_t id = frame[at] >> 1;
	unpacking->streams->current_id = id < FIRST_RESERVED_ID || id == FORBIDDEN_ID ? id : 0;
	return at + 1 + is_delayed;
}

/* Another frame's worth of bytes must be readable after it. */
static void unpack_mixed_frame(struct unpacking *unpacking, const uint8_t *frame)
{
	size_t from = 0;
	for (size_t half = 0; half < FRAME_SIZE; half += 8)
		for (uint64_t ids = load_u64(frame + half) & EVEN_BYTES_BIT_0; ids; ids &= ids - 1)
			from = change_id(unpacking, frame, from, half + __builtin_ctzll(ids) / 8);
	uint8_t **end = end_of_current(unpacking);
	store_data(*end, frame, from);
	*end += FRAME_SIZE - 1 - from;
}

/* Nearly all frames hold no ID. Returns how many such frames it unpacked. */
static size_t unpack_plain_frames(uint8_t **end, const uint8_t *frames, size_t count)
{
	uint8_t *out = *end;
	size_t done = 0;
	for (; done < count; done++, frames += FRAME_SIZE, out += FRAME_SIZE - 1) {
		if (frame_holds_id(frames))
			break;
		store_data(out, frames, 0);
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
	struct unpacking unpacking = {streams, count * (FRAME_SIZE - 1) + FRAME_SIZE, {0}};
	uint8_t padded[2 * FRAME_SIZE] = {0};
	size_t done = 0;
	while (done < count) {
		done += unpack_plain_frames(end_of_current(&unpacking), frames + done * FRAME_SIZE,
					    count - done);
		if (done == count || is_barrier(frames + done * FRAME_SIZE))
			break;
		const uint8_t *frame = frames + done++ * FRAME_SIZE;
		unpack_mixed_frame(&unpacking,
				   done < count ? frame : memcpy(padded, frame, FRAME_SIZE));
	}
	for (size_t i = 0; i < streams->id_count; i++) {
		uint8_t id = streams->ids[i];
		GByteArray *bytes = streams->by_id[id];
		if (unpacking.ends[id])
			g_byte_array_set_size(bytes, id ? unpacking.ends[id] - bytes->data : 0);
	}
	return done;
}
