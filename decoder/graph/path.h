/* What an engine makes of one chunk of trace: the runs in order, divided into segments. */
#pragma once

#include "core/profile/stats.h"
#include "decoder/graph/runs.h"
#include "decoder/machine/machine.h"

enum stop {
	STOP_EXCEPTION, /* a system call, interrupt or fault, due to return to the stop address */
	STOP_SILENCE,	/* the trace does not go on: a filter, a switch, unreadable code, its end */
	STOP_LOSS,	/* an overflow, or damage */
};

/* The error that ended a segment. See path_trim_before_errors. */
enum decode_error {
	DECODE_OK,
	DECODE_BAD_PACKET, /* the next packet was malformed */
	DECODE_MISMATCH,   /* it contradicted the code */
	DECODE_UNMAPPED,   /* it led to no mapping or known instruction, which counts only beside
			      other damage */
};

/* The cycles of the steps before `step`, since the previous tick or the segment's start. */
struct tick {
	size_t step;
	uint64_t cycles;
};

/* The time before a step: a trace_time_t, until the worker converts it to a kernel_time_t. */
struct stamp {
	size_t step; /* counted from its segment's first */
	uint64_t time;
};

/* How a segment follows the one before it in its thread. */
enum join {
	JOIN_FIRST,   /* the thread's first segment */
	JOIN_RESUMES, /* where the thread stopped */
	JOIN_HANDLER, /* in the kernel's handler for the exception that stopped it */
	JOIN_GAP,     /* anywhere else */
};

/* One thread in one version of its address space, without a gap. It may have no steps. */
struct segment {
	const struct task *task;
	const struct space *space, *kernel; /* which turn its locations back into addresses */
	int32_t cpu;			    /* -1 if unknown */
	kernel_time_t time; /* its order converted, where that is valid, else its AUX record's */
	size_t first_step, step_count;
	uint64_t order;			      /* ascending within a path; see struct chunk */
	uint64_t start_address, stop_address; /* the latter 0 if unknown */
	location_t start, end;		      /* of those; NOWHERE if unknown or unmapped */
	const struct tick *ticks;	      /* by step, counted from the segment's first */
	size_t tick_count;
	const struct stamp *stamps; /* by step; those that a worker could convert */
	size_t stamp_count;
	enum stop stop;
	enum decode_error error;
	bool enters_handler; /* the trace went straight here from an exception */

	/* The timeline sets these. */
	enum join join;
	struct run *const *steps;
	struct run_store *store;
	const struct segment *next; /* of the thread, if a sink can look that far ahead */
};

/* The kernel may restart a system call, or skip an instruction that it has emulated. */
static inline bool exception_returns_to(uint64_t stop_address, uint64_t address)
{
	int64_t skip = address - stop_address;
	return !skip || skip == -2 || skip == -4 || skip == 4;
}

/* How often a module's bytes were not at hand, and how often the trace contradicted them. */
struct miss {
	uint32_t module;
	uint64_t count, mismatches;
	uint64_t unknown_address, unknown_offset; /* of the last unknown instruction, or 0 */
};

enum {
	PATH_PADDING = 16 /* copies of the last step follow it, so a sink can prefetch blindly */
};

struct path {
	struct run **steps;	 /* NULL unless a sink takes them, as is the next */
	struct run_store *store; /* that holds their runs */
	size_t trace_size;
	GArray *segments;
	GArray *misses;
	GArray *ticks, *stamps;
	struct stats stats;
	bool has_errors;
};

struct path *path_new(void);
void path_free(void *pointer);

/* Adds the entry if it is new. */
struct miss *path_misses_in(struct path *path, uint32_t module);

/* Gives each segment its ticks, which until then count steps from the path's first. */
void path_assign_ticks(struct path *path);
void path_assign_stamps(struct path *path);

/*
 * Trace has no checksum, so damage shows only later, where a packet is malformed or contradicts the
 * code. The blocks just before an error may therefore never have run. This drops them from a
 * finished path, along with the segments that are left empty.
 */
void path_trim_before_errors(struct path *path, struct run **steps, struct runs *runs);
