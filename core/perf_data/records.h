/*
 * The records of a recording in file order, with compressed ones unpacked. That is not time order:
 * a --threads folder is read one file after the other. A pass holds a few hundred KiB, and may be
 * repeated. Only the first one, in recording_read, changes the file's events.
 */
#pragma once

#include "core/perf_data/clock.h"
#include "core/perf_data/file.h"

struct perf_record {
	uint32_t type;
	uint16_t misc;
	struct cursor body; /* valid until the next record is read */

	/* Where the trace, tracing data or feature that it brings lies, as far as the file goes. */
	struct perf_section payload;

	/* That wrote a kernel record, and gives its layout. NULL for a sample of an unknown one. */
	struct perf_event *event;

	/* From the trailer of a kernel record; -1 where it has none, as in a sample. */
	int32_t pid, tid, cpu;
	kernel_time_t time; /* without a trailer, the latest so far */
};

struct perf_records;

struct perf_records *perf_records_new(struct perf_file *file);
void perf_records_free(struct perf_records *records);

typedef struct perf_records PerfRecords;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfRecords, perf_records_free)

/* False at the end. A record that is cut or broken is skipped, and sets `data_is_cut`. */
bool perf_records_next(struct perf_records *records, struct perf_record *record);
