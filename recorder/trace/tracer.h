/* Threads' control flow as the perf.data that `perf record -e PMU//u --per-thread` makes. */
#pragma once

#include "exporter/perf_data/writer.h"
#include "recorder/command/architecture.h"

struct trace_file;

/* One thread in it. Threads need not be fed in step with each other. */
struct tracer;

/* Nothing appears at `path` before trace_file_finish. The period is 0 unless it is strobed. */
struct trace_file *trace_file_new(const char *path, const struct architecture *architecture,
				  uint64_t strobe_period, GError **error);

/* These come after every thread's tracer_exit. */
void trace_file_note_unrecorded(struct trace_file *file, uint32_t pid, unsigned threads);
bool trace_file_finish(struct trace_file *file, GError **error);
void trace_file_free(struct trace_file *file);

typedef struct trace_file TraceFile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TraceFile, trace_file_free)

/* Starts the first thread. */
struct tracer *tracer_exec(struct trace_file *file, uint32_t pid, const char *name);

/* Starts any other. With another pid than its parent's, it gets a copy of the parent's code. */
struct tracer *tracer_fork(struct trace_file *file, struct perf_thread child,
			   struct perf_thread parent);

void tracer_rename(struct tracer *tracer, const char *name);

/* Ends the thread, and frees the tracer. */
void tracer_exit(struct tracer *tracer);

/* The next tracer_run is at `address`, in `mapping`, which outlives the file. */
void tracer_map(struct tracer *tracer, const struct perf_mapping *mapping, uint64_t address);

/* The thread is at `address`, and completes `size` bytes of code from there without a branch. */
void tracer_run(struct tracer *tracer, uint64_t address, unsigned size);

/* The instruction after those completed too. */
void tracer_step(struct tracer *tracer, const struct step *step);

/* The thread entered the kernel, and has not executed the instruction at `address`. */
void tracer_depart(struct tracer *tracer, enum departure why, uint64_t address);

/* The thread goes on untraced until the next tracer_run. */
void tracer_pause(struct tracer *tracer);

/* Puts the thread's trace so far before all later records. */
void tracer_flush(struct tracer *tracer);

/*
 * Threads hand goroutines and fibers to each other, so their records have to be roughly in the
 * order of time, as switches make them on hardware. A thread that has siblings is flushed near the
 * end of its turn, or if it waits in the kernel by then, when a sibling takes its own.
 */
void tracer_take_turn(struct tracer *tracer);
void tracer_end_turn(struct tracer *tracer);
