/* How much was decoded, and what was lost and why. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum loss {
	LOSS_CUT_FILE,	     /* recordings that end early or hold a broken record */
	LOSS_SIDE_BAND,	     /* records that the kernel dropped */
	LOSS_SAMPLES,	     /* samples that the hardware or the recorder dropped */
	LOSS_TRUNCATED,	     /* times that a trace buffer filled up */
	LOSS_MISSING_TRACE,  /* bytes that the kernel announced and the file lacks */
	LOSS_OVERFLOW,	     /* times that a trace unit dropped packets */
	LOSS_BAD_PACKET,     /* packets that could not be decoded */
	LOSS_UNSYNCED,	     /* bytes before a stream's first synchronization point */
	LOSS_UNKNOWN_SOURCE, /* bytes from a trace ID that the recording does not describe */
	LOSS_UNMAPPED,	     /* times that execution reached an address with no mapping */
	LOSS_MISSING_CODE,   /* times that it reached a module whose bytes were not at hand */
	LOSS_BRANCH_PAIRS,   /* neighbours in a branch stack that bound no range */
	LOSS_BROKEN_SAMPLE,  /* samples that are cut short or damaged */
	LOSS_KINDS,
};

struct stats {
	uint64_t trace_bytes;
	uint64_t instructions;
	uint64_t samples;
	uint64_t gaps; /* times that a thread's trace resumed elsewhere than it stopped */
	uint64_t loss[LOSS_KINDS];
};

void stats_add(struct stats *sum, const struct stats *more);
