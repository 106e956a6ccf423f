/*
 * Remembered stretches of trace. Programs repeat themselves over many branches, so a worker looks
 * up a whole window of undecoded bytes, with the decoder's state, and takes all its steps at once.
 */
#pragma once

#include "decoder/flow/counts.h"
#include "decoder/flow/walk.h"

/* A phrase puts its steps on the path, or with `makes_passages`, one passage for all of them. */
struct phrases *phrases_new(bool makes_passages);

/* Frees them, after adding to the counts what they still hold. */
void phrases_free(struct phrases *phrases);

/*
 * With `counts` a phrase bypasses the path, and each use
 * is counted `weight` times, modulo 2^64. They must be the same counts in every call.
 */
void phrases_count_into(struct phrases *phrases, struct counts *counts, uint64_t weight);

/* A native engine's hot loop, which takes only steps that the walk has taken before. */
struct reader {
	const uint8_t *at;
	uint64_t history[3]; /* earlier addresses, against which packets abbreviate theirs */
	bool variant;	     /* of the dialect, where the same bytes can mean two things */

	/* Takes the steps whose packets end by `limit`. False if anything else stops it. */
	bool (*stride)(struct reader *reader, const uint8_t *limit);
};

/*
 * From a known position, goes as far towards `limit` as phrases and the reader's strides lead. If
 * the walk has a return stack, every return must pop it, and only history[0] may matter.
 */
void phrases_read(struct walk *walk, struct reader *reader, const uint8_t *limit);
