/* A random x86-64 program, and a random run of it traced with every kind of packet. */
#pragma once

#include "tests/decoder/damage.h"
#include "tests/decoder/pt/trace.h"

enum {
	CODE_SIZE = 0x1000,
	CPUS = 3,
	FIRST_PID = 100, /* of two */
	SLICES = 8	 /* each starts with a PSB, and has payloads of its own */
};

enum {
	MODE_NO_RETURN_COMPRESSION = 1,
	MODE_DEFERRED_TIPS = 2,
	MODE_LONG_TNTS = 4,
	MODE_FILTER = 8,
	MODE_EVENTS = 16,  /* interrupts, transactions, overflows, and timing and power packets */
	MODE_PER_CPU = 32, /* with two processes, whose code lies at different addresses */
	MODE_SNAPSHOT = 64,
	MODE_TIMELESS = 128,
	MODE_MISSING_CODE = 256, /* the last part of the code is mapped from a file that is gone */
};

struct run_plan {
	uint32_t seed;
	int mode;
	size_t instructions;
	struct damage damage;
};

/* What ran, by offset in the code. */
struct tally {
	uint64_t executions[CODE_SIZE], taken[CODE_SIZE];
	uint64_t target_sum; /* over all taken branches, of source times target */
};

/* Writes ./program and ./perf.data, and tallies each slice. `damaged` is NULL if none is to be. */
void random_run(struct run_plan plan, struct tally *intact, struct tally *damaged);

/* Tallies a file of the `ranges` format for the last program. */
void tally_ranges(const char *ranges, struct tally *tally);

/* The taken branches of a process in their order, as lines "FROM TO" of addresses in hex. */
const char *true_branches(int32_t pid);
