/*
 * The first pass over a perf.data file. A payload can precede the records that it needs, so this
 * pass reads all side band and only notes where the trace lies.
 */
#pragma once

#include "core/perf_data/unhandled.h"
#include "core/profile/summary.h"
#include "decoder/machine/machine.h"
#include "decoder/perf/buffer.h"

/* An AUX_OUTPUT_HW_ID record. */
struct hardware_id {
	uint64_t value;
	int32_t cpu;
};

/* An ITRACE_START, SWITCH or SWITCH_CPU_WIDE record. */
struct switch_record {
	kernel_time_t time;
	int32_t cpu, tid;
	int32_t named_tid; /* in its body, which a SWITCH record lacks */
	uint16_t type;
	bool is_out;
};

struct recording {
	struct perf_file *file;
	enum trace_kind trace_kind;
	GBytes *trace_info; /* the words of AUXTRACE_INFO, or NULL */
	struct time_conversion clock;
	GArray *hardware_ids;
	GArray *switch_records; /* kept only for trace that may name no thread */
	GPtrArray *buffers;	/* those with a payload */
	bool per_thread;	/* else they are per-CPU */
	FILE *spool;		/* holds the payloads if the file has them compressed; else NULL */
	struct unhandled unhandled;
	GPtrArray *warnings; /* of the first pass */
};

/* Fills and seals `machine`, and counts what the file shows to be lost. */
struct recording *recording_read(const char *path, struct machine *machine, struct stats *stats,
				 GError **error);
void recording_free(struct recording *recording);

/* Warns of what was skipped. */
void recording_warn(const struct recording *recording, GPtrArray *warnings);

/* Does that too, and lists the file's events in `summary`, in their order. */
void recording_describe(const struct recording *recording, struct summary *summary,
			GPtrArray *warnings);

typedef struct recording Recording;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recording, recording_free)
