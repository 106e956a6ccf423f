/*
 * Writes a perf.data file, record by record, without holding the records in memory. It knows the
 * container and no trace protocol. As with `perf record --per-thread`, records carry no time: their
 * order is the order of events.
 */
#pragma once

#include "core/profile/module.h"
#include "decoder/perf/format.h"

struct perf_writer;

struct perf_thread {
	uint32_t pid, tid;
};

/* A file's code in an address space. */
struct perf_mapping {
	uint64_t start, size, offset;
	const char *path;
	struct build_id build_id;
};

/*
 * Begins a recording of `event`, of which the writer sets the size and the layout of records.
 * `arch` is as uname gives it. Nothing appears at `path` before perf_writer_finish.
 */
struct perf_writer *perf_writer_new(const char *path, const struct perf_event_attr *event,
				    const char *arch, GError **error);

/* Puts the file in place, or reports the first failure to write any part of it. */
bool perf_writer_finish(struct perf_writer *writer, GError **error);

/* Discards an unfinished file. */
void perf_writer_free(struct perf_writer *writer);

/* Describes the trace: `kind` names the protocol, which defines the words. */
void perf_write_trace_info(struct perf_writer *writer, enum trace_kind kind, const uint64_t *words,
			   size_t count);

/* The thread has just become the program `name`, and tracing starts. */
void perf_write_exec(struct perf_writer *writer, struct perf_thread thread, const char *name);

void perf_write_mapping(struct perf_writer *writer, struct perf_thread thread,
			const struct perf_mapping *mapping);

/* Appends to the thread's trace buffer. `size` is a multiple of 8. */
void perf_write_trace(struct perf_writer *writer, struct perf_thread thread, const uint8_t *bytes,
		      size_t size);

void perf_write_exit(struct perf_writer *writer, struct perf_thread thread);
