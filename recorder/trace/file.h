/* The perf.data that `perf record -e PMU//u --per-thread` makes, as one file or in parts. */
#pragma once

#include "exporter/perf_data/writer.h"
#include "recorder/command/architecture.h"

struct trace_file {
	struct perf_writer *writer;
	const struct architecture *architecture;
	uint64_t strobe_period;
	int part;	   /* the descriptor that the writer writes to, or -1 with a path */
	size_t trace_size; /* in that */

	/* The tracers keep these, and leave them empty. */
	GHashTable *processes; /* by pid, while they have threads */
	GHashTable *tracers;   /* the set of them */
};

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
