#include "decoder/perf/buffer.h"

#include <unistd.h>
#include <zstd.h>

#include "core/base/array.h"
#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/perf_data/file.h"

struct buffer *buffer_new(int descriptor, int32_t cpu, int32_t tid)
{
	struct buffer *buffer = g_new(struct buffer, 1);
	*buffer = (struct buffer){descriptor, cpu, tid, ARRAY_OF(struct payload),
				  .aux_records = ARRAY_OF(struct aux_record)};
	return buffer;
}

void buffer_free(void *pointer)
{
	struct buffer *buffer = pointer;
	g_array_unref(buffer->payloads);
	g_array_unref(buffer->aux_records);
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

bool buffer_may_hold(struct buffer *buffer, uint64_t size)
{
	/* A GByteArray doubles, and cannot pass 4 GiB. */
	buffer->lacks_memory |= size > INT32_MAX || !memory_has_room(2 * size);
	return !buffer->lacks_memory;
}

bool buffer_read(const struct buffer *buffer, uint64_t file_offset, size_t size, uint8_t *bytes)
{
	return pread(buffer->descriptor, bytes, size, file_offset) == (ssize_t)size;
}

enum {
	BLOCK_SIZE = 1 << 15,

	/* Trace shrinks about tenfold, and that of a tight loop far more. */
	FREELY_UNPACKED = 256 << 20,
	MAX_PACKING_RATIO = 1024,
};

struct unpacker {
	ZSTD_DStream *zstd;
	FILE *spool;
	int64_t allowance; /* of bytes yet to unpack */
};

/* No header says so. perf never compresses trace, and simpleperf does whenever it compresses. */
static bool is_packed(const GPtrArray *buffers)
{
	for (size_t i = 0; i < buffers->len; i++) {
		const struct buffer *buffer = g_ptr_array_index(buffers, i);
		uint8_t magic[4];
		ARRAY_FOREACH(struct payload, payload, buffer->payloads)
			if (buffer_read(buffer, payload->file_offset, sizeof(magic), magic) &&
			    load_u32(magic) == ZSTD_MAGICNUMBER)
				return true;
	}
	return false;
}

static bool unpack_block(struct unpacker *unpacker, ZSTD_inBuffer in)
{
	unpacker->allowance += MAX_PACKING_RATIO * in.size;
	uint8_t bytes[BLOCK_SIZE];
	ZSTD_outBuffer out;
	do {
		out = (ZSTD_outBuffer){bytes, sizeof(bytes), 0};
		if (ZSTD_isError(ZSTD_decompressStream(unpacker->zstd, &out, &in)) ||
		    fwrite(bytes, 1, out.pos, unpacker->spool) != out.pos)
			return false;
		unpacker->allowance -= out.pos;
		if (unpacker->allowance < 0)
			return false;
	} while (in.pos < in.size || out.pos == out.size);
	return true;
}

static void unpack_payload(struct unpacker *unpacker, struct buffer *buffer,
			   struct payload *payload)
{
	uint64_t start = ftello(unpacker->spool);
	ZSTD_DCtx_reset(unpacker->zstd, ZSTD_reset_session_only);
	bool is_sound = true;
	for (uint64_t done = 0; is_sound && done < payload->size; done += BLOCK_SIZE) {
		uint8_t bytes[BLOCK_SIZE];
		size_t size = MIN(sizeof(bytes), payload->size - done);
		is_sound = buffer_read(buffer, payload->file_offset + done, size, bytes) &&
			   unpack_block(unpacker, (ZSTD_inBuffer){bytes, size, 0});
	}
	buffer->stats.loss[LOSS_BAD_PACKET] += !is_sound;
	payload->file_offset = start;
	payload->size = MIN(ftello(unpacker->spool) - start, UINT64_MAX - payload->position);
}

bool buffers_unpack(GPtrArray *buffers, FILE **spool, GError **error)
{
	if (!is_packed(buffers))
		return true;
	*spool = spool_new(error);
	if (!*spool)
		return false;
	struct unpacker unpacker = {ZSTD_createDStream(), *spool, FREELY_UNPACKED};
	for (size_t i = 0; i < buffers->len; i++) {
		struct buffer *buffer = g_ptr_array_index(buffers, i);
		ARRAY_FOREACH(struct payload, payload, buffer->payloads)
			if (unpacker.allowance >= 0)
				unpack_payload(&unpacker, buffer, payload);
		buffer->descriptor = fileno(*spool);
	}
	ZSTD_freeDStream(unpacker.zstd);
	return unpacker.allowance < 0 ? fail(error, ERROR_INPUT, EXPANDS_TOO_FAR)
				      : spool_finish(*spool, error);
}
