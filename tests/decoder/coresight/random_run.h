/* Two random AArch64 programs, and random runs of them as CoreSight recordings. */
#pragma once

#include "tests/decoder/damage.h"
#include "tests/programs/app.h"

enum {
	MODE_RETURN_STACK = 1,
	MODE_TIMESTAMPS = 2,
	MODE_PER_THREAD = 4,
	MODE_ETE = 8, /* raw unless the sink is shared */
	MODE_BROADCAST = 16,
	MODE_SHARED_SINK = 32,
	MODE_CYCLES = 64,
	MODE_WAITS = 128,
	MODE_SOURCE_ADDRESSES = 256, /* needs ETE */
};

enum {
	FIRST_PID = 100,
	PROCESSES = 2,
	RECORDS = 12
};

/* Writes the programs. */
void random_begin(uint32_t seed);

/* From 0 to sides - 1. */
int roll(int sides);

/* Writes ./perf.data. */
void random_record(int mode, struct damage damage);

/* What ran in the last recording, in the words of spell_ranges. */
const char *true_counts(void);

/* The taken branches of a process in their order, as lines "FROM TO" of addresses in hex. */
const char *true_branches(int32_t pid);

/* Sums over the counts of ranges and branches. */
struct verdict {
	size_t found;
	size_t invented; /* beyond what ran */
	size_t lost;	 /* of what the undamaged records hold */
};

/* Compares a file of the `ranges` format with the last recording. */
struct verdict judge_ranges(const char *ranges);
