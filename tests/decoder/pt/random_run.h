/* A random x86-64 program, and a random run of it traced with every kind of packet. */
#pragma once

#include "tests/decoder/pt/trace.h"

enum {
	CODE_SIZE = 0x1000
};

/* What ran, by offset in the code. */
struct tally {
	uint64_t executions[CODE_SIZE], taken[CODE_SIZE];
	uint64_t target_sum; /* over all taken branches, of source times target */
};

/* Writes ./program and ./perf.data, and tallies what the trace shows. The seed picks the mode. */
void random_run(uint32_t seed, size_t instructions, struct tally *tally);

/* Tallies a file of the `ranges` format for the last program. */
void tally_ranges(const char *ranges, struct tally *tally);
