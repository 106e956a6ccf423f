/* A trace buffer: one CPU's or one thread's trace bytes, scattered over the file as payloads. */
#pragma once

#include <glib.h>
#include <stdio.h>

#include "core/perf_data/clock.h"
#include "core/profile/stats.h"

/* Only a damaged record claims more, and sums of such claims must not overflow. */
#define MAX_TRACE_SIZE (UINT64_C(1) << 44)

/* Positions count the bytes that the kernel has written to the buffer. */
struct payload {
	uint64_t position, size;
	uint64_t file_offset;
	uint64_t reference; /* the recorder's timestamp counter when it copied the bytes */
	kernel_time_t time; /* of the latest record before it */
};

/* An AUX record, with which the kernel reports that it has written a range of the buffer. */
struct aux_record {
	uint64_t position, size;
	uint64_t flags;
	kernel_time_t time;
	int32_t tid, cpu; /* -1 if the record does not say */
};

struct buffer {
	int descriptor;	     /* of the file, which outlives the buffer */
	int32_t cpu, tid;    /* cpu is -1 in a per-thread buffer */
	GArray *payloads;    /* in file order */
	GArray *aux_records; /* likewise */
	struct stats stats;  /* its bytes, and what was lost before decoding */
	bool lacks_memory;   /* it was not read to its end, so decoding fails */
};

struct buffer *buffer_new(int descriptor, int32_t cpu, int32_t tid);
void buffer_free(void *pointer);

/* Of the payloads of all `buffers`. */
uint64_t buffers_size(const GPtrArray *buffers);

/* Whether `size` bytes of trace that cannot be divided fit in memory. Sets `lacks_memory` if not.
 */
bool buffer_may_hold(struct buffer *buffer, uint64_t size);

/* Reads part of a payload. False if the file has shrunk or cannot be read. */
bool buffer_read(const struct buffer *buffer, uint64_t file_offset, size_t size, uint8_t *bytes);

/*
 * `simpleperf record -z` compresses each payload as a zstd frame of its own. If these are such,
 * unpacks them into a new spool and points the buffers there. A damaged frame gives the bytes
 * before the damage.
 */
bool buffers_unpack(GPtrArray *buffers, FILE **spool, GError **error);
