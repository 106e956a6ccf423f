/* What one input is and how it was recorded: the facts that a report needs beyond the counts. */
#pragma once

#include "core/base/array.h"
#include "core/profile/stats.h"

enum input_kind {
	INPUT_UNKNOWN, /* it holds nothing to make a profile of */
	INPUT_CORESIGHT,
	INPUT_INTEL_PT,
	INPUT_ARM_SPE,
	INPUT_BRANCH_SAMPLES,
	INPUT_SAMPLES,
	INPUT_COUNTS,
	INPUT_RANGES,
};

/* The trace of one CPU or of one thread. The other is -1. */
struct stream_summary {
	int32_t cpu, tid;
	struct stats stats;
};

struct event_summary {
	char *name;
	uint64_t samples; /* sample records in the file, whether or not they were used */
	bool is_chosen;
};

struct summary {
	enum input_kind kind;
	const char *protocol; /* of a trace, such as "ETMv4"; else NULL */
	bool per_thread;      /* else per-CPU */
	bool is_simpleperf;   /* else perf recorded it, if anything did */
	bool has_timestamps, has_cycle_counts, compresses_returns, is_snapshot, is_filtered;
	bool has_emulated_clock; /* times count instructions, and were not measured */
	bool is_strobed;	 /* its events say so; not all that are strobed do */
	GArray *streams;	 /* of struct stream_summary, by CPU and thread */
	GArray *events;		 /* of struct event_summary */
	char *problem;		 /* why it was not decoded, or NULL */
};

struct summary *summary_new(void);
void summary_free(void *pointer);

typedef struct summary Summary;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Summary, summary_free)

/* Adds to a stream's stats, and adds the stream if it is new. */
void summary_add(struct summary *summary, int32_t cpu, int32_t tid, const struct stats *stats);
