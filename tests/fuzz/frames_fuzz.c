/* CoreSight frames. However many are unpacked at a time, they read as they do byte by byte. */
#include "core/base/cursor.h"
#include "decoder/coresight/frames.h"
#include "tests/fuzz/fuzz.h"

static void put(struct streams *streams, uint8_t id, uint8_t byte)
{
	if (id && (id < FIRST_RESERVED_ID || id == FORBIDDEN_ID))
		g_byte_array_append(streams_get(streams, id), &byte, 1);
}

static void unpack_slowly(struct streams *streams, const uint8_t *frame)
{
	for (size_t i = 0; i < FRAME_SIZE; i += 2) {
		bool flag = frame[FRAME_SIZE - 1] >> i / 2 & 1;
		uint8_t old_id = streams->current_id;
		if (frame[i] & 1)
			streams->current_id = frame[i] >> 1;
		else
			put(streams, old_id, frame[i] | flag);
		if (i + 2 < FRAME_SIZE)
			put(streams, flag ? old_id : streams->current_id, frame[i + 1]);
	}
}

static bool is_barrier(const uint8_t *frame)
{
	return load_u32(frame) == 0x7fffffff && !memcmp(frame, frame + 4, FRAME_SIZE - 4);
}

static void compare_and_reset(struct streams *fast, struct streams *slow)
{
	for (size_t id = 1; id < TRACE_IDS; id++) {
		const GByteArray *a = fast->by_id[id], *b = slow->by_id[id];
		size_t size = a ? a->len : 0;
		g_assert(size == (b ? b->len : 0) && (!size || !memcmp(a->data, b->data, size)));
	}
	streams_reset(fast);
	streams_reset(slow);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct streams fast = {0}, slow = {0};
	size_t at_once = size % FRAME_SIZE ?: SIZE_MAX;
	for (size_t left = size / FRAME_SIZE; left;) {
		size_t wanted = MIN(left, at_once), done = frames_unpack(&fast, data, wanted);
		for (size_t i = 0; i < done; i++, left--, data += FRAME_SIZE) {
			g_assert(!is_barrier(data));
			unpack_slowly(&slow, data);
		}
		if (done < wanted) {
			g_assert(is_barrier(data));
			compare_and_reset(&fast, &slow);
			left--;
			data += FRAME_SIZE;
		}
	}
	compare_and_reset(&fast, &slow);
	return 0;
}
