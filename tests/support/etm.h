/*
 * CoreSight recordings written by hand. Packets are spelled as words:
 *
 *   sync           A-sync and trace info
 *   on             trace on
 *   ENNE           atoms
 *   LABEL          an address, in its shortest form; a number serves as a label too
 *   LABEL/TID      an address with a context; LABEL/TID/LEVEL for other levels than 0
 *   context/TID    a context alone
 *   svc:LABEL      a system call that returns to LABEL; irq:LABEL likewise
 *   irq=LABEL      an interrupt whose address is also the target of the branch before it
 *   from:LABEL     a source address
 *   time:N         a timestamp, with as few bytes as it needs
 *   overflow
 *   #0c01          any bytes
 */
#pragma once

#include "tests/support/labels.h"

enum {
	CONFIG_BROADCAST = 1 << 3,
	CONFIG_CYCLES = 1 << 4,
	CONFIG_CONTEXT_ID = 1 << 6,
	CONFIG_VMID = 1 << 7 | 1 << 15,
	CONFIG_TIMESTAMPS = 1 << 11,
	CONFIG_RETURN_STACK = 1 << 12,
	ETM_CPUS = 4,
};

struct etm_setup {
	struct perf_layout layout;
	bool per_thread;
	bool is_ete;	 /* with raw buffers, as from TRBE */
	bool has_frames; /* even so */
	bool traces_waits;
	bool has_kernel_clock; /* timestamps then convert, one tick to a nanosecond */
	uint32_t config;       /* the context id is always on, unless the VMID is */
	uint32_t speculation_depth;
	const uint64_t *version; /* of the header; NULL for 1 */
};

struct bytes {
	const uint8_t *data;
	size_t size;
};

struct stream {
	uint8_t id;
	struct bytes bytes;
};

/* The header gives each CPU this ID. */
static inline uint8_t trace_id_of(int32_t cpu)
{
	return 0x10 + 2 * cpu;
}

/* Begins a recording of ETM_CPUS trace units. */
void etm_begin(struct etm_setup setup);

struct bytes etm_packets(const char *words);

/* Frames in which the streams take turns, `turn` bytes at a time. */
struct bytes etm_frames(const struct stream *streams, size_t count, size_t turn);

/* The packets as the sink holds them: in frames with the CPU's ID, or raw. */
struct bytes etm_sink_bytes(int32_t cpu, const char *words);

/* Appends to the origin's buffer, with an AUX record and then a payload, and saves ./perf.data. */
void etm_write_bytes(struct origin origin, struct bytes bytes, uint64_t flags);
void etm_write(struct origin origin, const char *words);

struct bytes bytes_joined(struct bytes first, struct bytes second);
