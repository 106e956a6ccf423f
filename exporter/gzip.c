#include "exporter/gzip.h"

#include <zlib.h>

enum {
	BATCH_SIZE = 1 << 16,
	WITH_GZIP_HEADER = 16, /* added to zlib's window size */
	MEMORY_LEVEL = 8,      /* zlib's default */
};

struct gzip {
	z_stream stream;
	GString *pending, *out;
};

struct gzip *gzip_new(GString *out)
{
	struct gzip *gzip = g_new(struct gzip, 1);
	*gzip = (struct gzip){.pending = g_string_new(""), .out = out};
	if (deflateInit2(&gzip->stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + WITH_GZIP_HEADER,
			 MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		g_error("out of memory"); /* as any GLib allocation would end */
	return gzip;
}

static void compress_pending(struct gzip *gzip, int flush)
{
	z_stream *stream = &gzip->stream;
	stream->next_in = (Bytef *)gzip->pending->str;
	stream->avail_in = gzip->pending->len;
	do {
		size_t length = gzip->out->len;
		g_string_set_size(gzip->out, length + BATCH_SIZE);
		stream->next_out = (Bytef *)gzip->out->str + length;
		stream->avail_out = BATCH_SIZE;
		deflate(stream, flush);
		g_string_truncate(gzip->out, gzip->out->len - stream->avail_out);
	} while (!stream->avail_out);
	g_string_truncate(gzip->pending, 0);
}

void gzip_write(struct gzip *gzip, const void *bytes, size_t size)
{
	g_string_append_len(gzip->pending, bytes, size);
	if (gzip->pending->len >= BATCH_SIZE)
		compress_pending(gzip, Z_NO_FLUSH);
}

void gzip_finish(struct gzip *gzip)
{
	compress_pending(gzip, Z_FINISH);
	deflateEnd(&gzip->stream);
	g_string_free(gzip->pending, TRUE);
	g_free(gzip);
}
