/* What all parts of the Intel PT decoder know about one recording. */
#pragma once

#include "decoder/pt/info.h"
#include "decoder/workers/source.h"

/* All 0 if the recording does not name one. */
struct intel_cpu {
	unsigned family, model, stepping;
};

struct pt_session {
	const struct machine *machine;
	struct pt_info info;
	bool per_thread;
	GArray *filters;
	struct intel_cpu cpu;
};

/* One buffer: the origin of its chunks. */
struct pt_stream {
	const struct pt_session *session;
	struct buffer *buffer;
	const GArray *switches; /* NULL unless they give the thread */
};

/* Restores the top bits, which the trace leaves out. */
trace_time_t pt_stream_time(const struct pt_stream *stream, trace_time_t low_bits);

/* Keeps the walk in the right thread and address space through one chunk. */
struct pt_tracker {
	const struct chunk *chunk;
	struct walk *walk;
	bool in_guest;
};

void pt_tracker_begin(struct pt_tracker *tracker, const struct chunk *chunk, struct walk *walk);

/*
 * Execution goes on at `address` after tracing was off, or after a change of privilege: the only
 * places at which a thread of user code can have changed. `time` is as the trace gives it, or 0.
 */
void pt_tracker_resume(const struct pt_tracker *tracker, uint64_t address, trace_time_t time);

/* Dates the code up to here, or the stop of tracing. `time` is 0 if unknown. */
void pt_tracker_note_time(const struct pt_tracker *tracker, trace_time_t time);

/* The trace's clock has reached `time`. No packet shows if a kernel has switched threads. */
void pt_tracker_pass_time(const struct pt_tracker *tracker, trace_time_t time);
