/* The parts of a buffer that hold unbroken trace. Decoding starts afresh in each. */
#pragma once

#include "decoder/perf/buffer.h"

/* The `until` of bytes that lie beyond the last AUX record. */
#define UNANNOUNCED UINT64_MAX

struct fragment {
	uint64_t position, size;
	kernel_time_t after, until; /* the times of the AUX record before it, and of its own */
	int32_t tid, cpu;	    /* -1 if unknown */
	bool raw;		    /* one unit's bytes, not frames */
	bool is_whole;		    /* its units began to trace where it begins */
};

/*
 * Returns an array of struct fragment: the AUX records' ranges, as far as payloads hold them. Also
 * sorts the payloads and trims their overlap. Bytes that no AUX record announces are fragments too.
 */
GArray *fragments_of(struct buffer *buffer);

/* Reads a part of a fragment, which may span payloads. */
bool fragment_read(const struct buffer *buffer, uint64_t position, size_t size, uint8_t *bytes);
