/* The records of a perf.data file in file order, with compressed ones unpacked. */
#pragma once

#include "decoder/clock.h"
#include "decoder/perf/file.h"

struct perf_record {
	uint32_t type;
	uint16_t misc;
	struct cursor body;	     /* valid until the next record is read */
	struct perf_section payload; /* what follows an AUXTRACE record, as far as the file goes */

	/* From the trailer of a kernel record; -1 where it has none. */
	int32_t pid, tid, cpu;
	kernel_time_t time; /* without a trailer, the latest so far */
};

struct perf_records;

struct perf_records *perf_records_new(struct perf_file *file);
void perf_records_free(struct perf_records *records);

typedef struct perf_records PerfRecords;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfRecords, perf_records_free)

/* False at the end. A record that is cut or broken ends the data and sets `data_is_cut`. */
bool perf_records_next(struct perf_records *records, struct perf_record *record);

/* Whether every event's records carry a time. If not, a record's time is its number. */
bool perf_events_are_timed(const struct perf_file *file);
