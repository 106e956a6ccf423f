/* The records of Arm's Statistical Profiling Extension, each about one sampled operation. */
#pragma once

#include "core/base/cursor.h"
#include "core/perf_data/clock.h"

struct spe_record {
	uint64_t address;
	uint64_t target;   /* 0 unless it is a branch that was taken and retired */
	trace_time_t time; /* 0 if absent */
	int32_t tid;	   /* from the context id; -1 if absent */
};

enum spe_result {
	SPE_RECORD,
	SPE_INCOMPLETE, /* the cursor is left at the record's start */
	SPE_DAMAGED,	/* the cursor is left where the next record seems to begin, or at the end */
};

/* Skips padding, and reads one record. */
enum spe_result spe_read_record(struct cursor *bytes, struct spe_record *record);
