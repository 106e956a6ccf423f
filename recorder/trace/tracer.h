/* Threads' control flow as the perf.data that `perf record -e PMU//u --per-thread` makes. */
#pragma once

#include "exporter/perf_data/writer.h"
#include "recorder/command/architecture.h"
#include "recorder/plugin/ring.h"

/* perf's name for memory without a file. */
#define ANONYMOUS_PATH "//anon"

/* Code, and the time at which it was mapped. One address can have other code at other times. */
struct timed_mapping {
	struct perf_mapping mapping;
	uint64_t since;
};

/* An instruction that completed. */
struct step {
	enum flow flow;
	bool conditional;
	uint64_t fall_through, target;
};

struct trace_file;

/* One thread in it. Their times order them, so they need not be fed in step with each other. */
struct tracer;

/*
 * Nothing appears at `path` before trace_file_finish. Without a path, it is written to memory in
 * parts. The period is 0 unless it is strobed.
 */
struct trace_file *trace_file_new(const char *path, const struct architecture *architecture,
				  uint64_t strobe_period, GError **error);

/* Whether it is written in parts, and this one is large enough to be taken. */
bool trace_file_has_full_part(const struct trace_file *file);

/* Begins another part, and returns a descriptor of the last, or -1 on failure. */
int trace_file_take_part(struct trace_file *file, GError **error);

/* These come after every thread's tracer_exit. */
void trace_file_note_unrecorded(struct trace_file *file, uint32_t pid, unsigned threads);
bool trace_file_finish(struct trace_file *file, GError **error);
void trace_file_free(struct trace_file *file);

typedef struct trace_file TraceFile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TraceFile, trace_file_free)

/* Starts the first thread. */
struct tracer *tracer_exec(struct trace_file *file, uint32_t pid, const char *name, uint64_t time);

/* Starts any other. With another pid than its parent's, it gets a copy of the parent's code. */
struct tracer *tracer_fork(struct trace_file *file, struct perf_thread child,
			   struct perf_thread parent, uint64_t time);

void tracer_rename(struct tracer *tracer, const char *name);

/* Ends the thread, and frees the tracer. */
void tracer_exit(struct tracer *tracer);

uint64_t tracer_time(const struct tracer *tracer);

/* The thread has waited until `time`. */
void tracer_wait(struct tracer *tracer, uint64_t time);

/* The thread's next blocks lie in `code`, which outlives the file. */
void tracer_map(struct tracer *tracer, const struct timed_mapping *code);

/*
 * The fast path. The first of `count` blocks is plain. It traces them for as long as the next is
 * plain too, and lies in that code, and returns how many. The functions below are for all others.
 */
size_t tracer_run_plain_blocks(struct tracer *tracer, const struct event *blocks, size_t count);

/* The thread is at `address`, and completes `size` bytes of code from there without a branch. */
void tracer_run(struct tracer *tracer, uint64_t address, unsigned size, unsigned duration);

/* The instruction after those completed too. */
void tracer_step(struct tracer *tracer, const struct step *step);

/* The thread entered the kernel, and has not executed the instruction at `address`. */
void tracer_depart(struct tracer *tracer, enum departure why, uint64_t address);

/* The thread goes on untraced until the next tracer_run. */
void tracer_pause(struct tracer *tracer);
