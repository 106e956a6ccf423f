/*
 * Builds one perf.data file at a time, record by record, in any order and as untidily as a test
 * likes. It knows no trace protocol, and shares no code with the reader or the recorder.
 */
#pragma once

#include <linux/perf_event.h>

#include "tests/support/check.h"

enum {
	PERF_FIRST_ID = 7
};

struct perf_layout {
	bool is_pipe;
	bool lacks_time, lacks_cpu; /* in the trailers of records */
	uint32_t type;		    /* of the one event */
	uint64_t config;
};

/* Where and when the kernel wrote a record. */
struct origin {
	int32_t pid, tid, cpu;
	uint64_t time;
};

struct perf_map {
	const char *path;
	uint64_t start, size, offset;
	const char *build_id; /* in hex, or NULL */
};

/* Expands to an array of 64-bit words and their number. */
#define WORDS(...) (const uint64_t[]){__VA_ARGS__}, G_N_ELEMENTS(((const uint64_t[]){__VA_ARGS__}))

/* Discards the recording before. */
void perf_begin(struct perf_layout layout);

/* Writes what there is so far. */
void perf_save(const char *path);

/* Any record of the kernel's, which gets a trailer, and any of perf's own, which does not. */
void perf_kernel_record(uint32_t type, uint16_t misc, struct origin origin, const uint64_t *words,
			size_t count);
void perf_user_record(uint32_t type, const uint64_t *words, size_t count);

/* Any record as it stands, such as a sample. */
void perf_raw_record(uint32_t type, uint16_t misc, const void *body, size_t size);

/* So many zeros, which take no room on the disk. A file has one hole, and not at its end. */
void perf_hole(uint64_t size);

/* A further event. The layout's own comes first, and has the id PERF_FIRST_ID. */
void perf_add_event(struct perf_event_attr attr, uint64_t id);

/* A feature of the header, other than the build ids. */
void perf_add_feature(uint8_t number, const void *bytes, size_t size);

/* Empties the file of its records, and returns them. They live until the test ends. */
GString perf_take_records(void);

void perf_exec(struct origin origin, const char *name);
void perf_rename(struct origin origin, const char *name);
void perf_fork(struct origin parent, int32_t pid, int32_t tid);
void perf_mmap(struct origin origin, struct perf_map map);
void perf_mmap_with(struct origin origin, struct perf_map map, uint32_t protection, uint16_t misc);

/* Lists a build id, given in hex, in the file's header. */
void perf_list_build_id(const char *path, const char *build_id);

/* AUXTRACE_INFO, whose `kind` names the protocol. */
void perf_trace_info(uint32_t kind, const uint64_t *words, size_t count);

/* TIME_CONV: kernel time is zero + (ticks * multiplier >> shift). */
void perf_clock(uint64_t shift, uint64_t multiplier, uint64_t zero);

/* An AUX record. */
void perf_announce(struct origin origin, uint64_t position, uint64_t size, uint64_t flags);

/* AUXTRACE, padded with zeros. The CPU is -1 for a thread's buffer; the time is the reference. */
void perf_payload(struct origin owner, uint64_t position, const void *bytes, size_t size);

/* Likewise as simpleperf compresses it: one zstd frame, and no padding. */
void perf_packed_payload(struct origin owner, uint64_t position, const void *bytes, size_t size);

/*
 * The records between these two calls go into the file's one zstd stream, whose new bytes are
 * spread over records of `type` (81 or 83), `chunk` in each. The last `held_back` bytes of the
 * records are left for the next pair of calls.
 */
void perf_begin_compressed(void);
void perf_end_compressed(uint32_t type, size_t chunk, size_t held_back);
