#include "decoder/perf/packed_trace.h"

#include <zstd.h>

#include "core/base/array.h"
#include "decoder/perf/spool.h"

enum {
	BLOCK_SIZE = 1 << 15
};

/* No header says so. perf never compresses trace, and simpleperf does whenever it compresses. */
static bool is_packed(const struct recording *recording)
{
	if (!recording->file->is_compressed || recording->trace_kind != TRACE_CORESIGHT)
		return false;
	for (size_t i = 0; i < recording->buffers->len; i++) {
		const struct buffer *buffer = g_ptr_array_index(recording->buffers, i);
		uint8_t magic[4];
		ARRAY_FOREACH(struct payload, payload, buffer->payloads)
			if (buffer_read(buffer, payload->file_offset, sizeof(magic), magic) &&
			    load_u32(magic) == ZSTD_MAGICNUMBER)
				return true;
	}
	return false;
}

static bool unpack_block(ZSTD_DStream *zstd, ZSTD_inBuffer in, FILE *spool)
{
	uint8_t bytes[BLOCK_SIZE];
	ZSTD_outBuffer out;
	do {
		out = (ZSTD_outBuffer){bytes, sizeof(bytes), 0};
		if (ZSTD_isError(ZSTD_decompressStream(zstd, &out, &in)) ||
		    fwrite(bytes, 1, out.pos, spool) != out.pos)
			return false;
	} while (in.pos < in.size || out.pos == out.size);
	return true;
}

static void unpack_payload(ZSTD_DStream *zstd, struct buffer *buffer, struct payload *payload,
			   FILE *spool)
{
	uint64_t start = ftello(spool);
	ZSTD_DCtx_reset(zstd, ZSTD_reset_session_only);
	bool is_sound = true;
	for (uint64_t done = 0; is_sound && done < payload->size; done += BLOCK_SIZE) {
		uint8_t bytes[BLOCK_SIZE];
		size_t size = MIN(sizeof(bytes), payload->size - done);
		is_sound = buffer_read(buffer, payload->file_offset + done, size, bytes) &&
			   unpack_block(zstd, (ZSTD_inBuffer){bytes, size, 0}, spool);
	}
	buffer->stats.loss[LOSS_BAD_PACKET] += !is_sound;
	payload->file_offset = start;
	payload->size = MIN(ftello(spool) - start, UINT64_MAX - payload->position);
}

bool packed_trace_unpack(struct recording *recording, GError **error)
{
	if (!is_packed(recording))
		return true;
	FILE *spool = recording->spool = spool_new(error);
	if (!spool)
		return false;
	ZSTD_DStream *zstd = ZSTD_createDStream();
	for (size_t i = 0; i < recording->buffers->len; i++) {
		struct buffer *buffer = g_ptr_array_index(recording->buffers, i);
		ARRAY_FOREACH(struct payload, payload, buffer->payloads)
			unpack_payload(zstd, buffer, payload, spool);
		buffer->descriptor = fileno(spool);
	}
	ZSTD_freeDStream(zstd);
	return spool_finish(spool, error);
}
