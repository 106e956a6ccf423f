/* Compresses many small writes into one gzip stream, whose bytes depend on theirs alone. */
#pragma once

#include <glib.h>

struct gzip;

/* Starts a stream at the end of `out`. */
struct gzip *gzip_new(GString *out);

void gzip_write(struct gzip *gzip, const void *bytes, size_t size);

/* Ends the stream and frees `gzip`. */
void gzip_finish(struct gzip *gzip);
