/*
 * Writes a perf.data file, record by record, without holding the records in memory. It knows the
 * container and no trace protocol.
 */
#pragma once

#include <stdio.h>

#include "core/perf_data/format.h"
#include "core/profile/module.h"

struct perf_writer;

struct perf_thread {
	uint32_t pid, tid;
};

/* A file's code in an address space. */
struct perf_mapping {
	uint64_t start, size, offset;
	const char *path;
	struct build_id build_id;
	bool is_kernel;
	uint64_t code_digest; /* for want of a build id, or 0; see core/profile/mapped_file.h */
};

/* Only the fields that its event asks for are written. */
struct perf_written_sample {
	size_t event; /* by the order in which they were given */
	struct perf_thread thread;
	bool in_kernel;
	uint64_t ip, address, period;
	const uint64_t *chain;
	size_t chain_length;
	const struct perf_branch_entry *branches;
	size_t branch_count;
};

/*
 * Begins a recording of `event`. Its sample type may ask for TIME, CPU, ADDR, PERIOD, CALLCHAIN and
 * BRANCH_STACK; the writer adds what it always writes. Without TIME, the order of records is the
 * order of events. `arch` is as uname gives it. Nothing appears at `path` before
 * perf_writer_finish.
 */
struct perf_writer *perf_writer_new(const char *path, const struct perf_event_attr *event,
				    const char *arch, GError **error);

/* Likewise in the pipe layout, which needs no seeking. Takes the stream; `name` is for errors. */
struct perf_writer *perf_writer_new_piped(FILE *stream, const char *name,
					  const struct perf_event_attr *event, const char *arch);

/* Before the first record. It must agree with the first event on TIME and CPU. */
void perf_writer_add_event(struct perf_writer *writer, const struct perf_event_attr *event);

/* Where and when the records from here on happen, for an event that asks for TIME or CPU. */
void perf_writer_set_moment(struct perf_writer *writer, uint64_t time, uint32_t cpu);

/* False once a write has failed. */
bool perf_writer_can_go_on(const struct perf_writer *writer);

/*
 * Puts the file in place, or reports the first failure to write any part of it. A pipe whose reader
 * has left is no failure.
 */
bool perf_writer_finish(struct perf_writer *writer, GError **error);

/* Discards an unfinished file. */
void perf_writer_free(struct perf_writer *writer);

/* Says that the CPU is the emulator, whose timestamps need no conversion. It is the first record.
 */
void perf_write_emulator_clock(struct perf_writer *writer);

/* Describes the trace: `kind` names the protocol, which defines the words. */
void perf_write_trace_info(struct perf_writer *writer, enum trace_kind kind, const uint64_t *words,
			   size_t count);

void perf_write_fork(struct perf_writer *writer, struct perf_thread child,
		     struct perf_thread parent);
void perf_write_name(struct perf_writer *writer, struct perf_thread thread, const char *name,
		     bool by_exec);

/* The thread has just become the program `name`, and tracing starts. */
void perf_write_exec(struct perf_writer *writer, struct perf_thread thread, const char *name);

void perf_write_mapping(struct perf_writer *writer, struct perf_thread thread,
			const struct perf_mapping *mapping);

/* Appends to the thread's trace buffer. `size` is a multiple of 8. This ends no round, so a
 * later record may have an earlier time. */
void perf_write_trace(struct perf_writer *writer, struct perf_thread thread, const uint8_t *bytes,
		      size_t size);

/* Samples have to come in time order, and to fit a record of 64 KiB. */
void perf_write_sample(struct perf_writer *writer, const struct perf_written_sample *sample);

/* Says what CLOCK_MONOTONIC showed the thread at this moment, in nanoseconds. */
void perf_write_clock_reading(struct perf_writer *writer, struct perf_thread thread,
			      uint64_t value);

/* Says that `count` threads, or programs that they went on to, ran unrecorded. */
void perf_write_lost_threads(struct perf_writer *writer, struct perf_thread thread, uint64_t count);

void perf_write_exit(struct perf_writer *writer, struct perf_thread thread);
