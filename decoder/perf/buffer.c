#include "decoder/perf/buffer.h"

#include <unistd.h>

#include "core/base/array.h"

struct buffer *buffer_new(int descriptor, int32_t cpu, int32_t tid)
{
	struct buffer *buffer = g_new(struct buffer, 1);
	*buffer = (struct buffer){descriptor, cpu, tid, ARRAY_OF(struct payload),
				  .announcements = ARRAY_OF(struct announcement)};
	return buffer;
}

void buffer_free(void *pointer)
{
	struct buffer *buffer = pointer;
	g_array_unref(buffer->payloads);
	g_array_unref(buffer->announcements);
	g_free(buffer);
}

uint64_t buffers_size(const GPtrArray *buffers)
{
	uint64_t size = 0;
	for (size_t i = 0; i < buffers->len; i++) {
		const struct buffer *buffer = g_ptr_array_index(buffers, i);
		ARRAY_FOREACH(const struct payload, payload, buffer->payloads)
			size += payload->size;
	}
	return size;
}

bool buffer_read(const struct buffer *buffer, uint64_t file_offset, size_t size, uint8_t *bytes)
{
	return pread(buffer->descriptor, bytes, size, file_offset) == (ssize_t)size;
}
