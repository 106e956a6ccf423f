/*
 * Remembered stretches of trace. Programs repeat themselves over many branches, so a worker looks
 * up a whole window of undecoded bytes, with the decoder's state, and takes all its steps at once.
 */
#pragma once

#include "decoder/flow/counts.h"
#include "decoder/flow/phrase.h"

/*
 * A phrase puts its steps on the path; or with `passages`, one passage for all of them; or with
 * `counts`, nothing, and is counted at once by the walk's weight.
 */
struct phrases *phrases_new(struct passages *passages, struct counts *counts);

/* Frees them, after adding to the counts what they still hold. */
void phrases_free(struct phrases *phrases);

/*
 * From a known position, goes as far towards `limit` as phrases and the reader's strides lead. If
 * the walk has a return stack, every return must pop it, and only history[0] may matter.
 */
void phrases_read(struct walk *walk, struct reader *reader, const uint8_t *limit);
