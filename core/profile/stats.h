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
	LOSS_WRAPPED,	     /* times that a trace buffer wrapped, and took no trace for a moment */
	LOSS_COLLISION,	     /* AUX records during which SPE was too busy to take some samples */
	LOSS_UNRECORDED,     /* threads and programs that the emulator could not follow */
	LOSS_KINDS,
};

/* The losses after which trace has to be passed over, up to a packet that gives a new start. */
enum skip {
	SKIP_OVERFLOW,
	SKIP_BAD_PACKET,
	SKIP_UNMAPPED,
	SKIP_MISSING_CODE,
	SKIP_KINDS,
};

struct stats {
	uint64_t trace_bytes;
	uint64_t instructions;
	uint64_t samples;
	uint64_t gaps; /* times that a thread's trace resumed elsewhere than it stopped */
	uint64_t loss[LOSS_KINDS];
	uint64_t skipped[SKIP_KINDS]; /* in bytes of trace */
};

void stats_add(struct stats *sum, const struct stats *more);

/*
 * Counts bytes that precede the next place at which decoding can start. They are damage if the
 * stream `is_whole`, and else what was left of a part that was dropped.
 */
void stats_count_undecoded(struct stats *stats, uint64_t bytes, bool is_whole);

/* The loss that causes a skip. */
enum loss skip_cause(enum skip skip);

/* The bytes of trace that a kind of loss is known to have cost. */
uint64_t stats_bytes_lost_to(const struct stats *stats, enum loss loss);

/* The same for all kinds. */
uint64_t stats_bytes_lost(const struct stats *stats);

/* Of all trace, whether the file holds it or not; from 0 to 1. */
double stats_share_of_trace(const struct stats *stats, uint64_t bytes);
