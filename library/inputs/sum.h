/* Reads inputs of every kind, one at a time, and sums them. */
#pragma once

#include "library/inputs/input.h"

/*
 * Makes `empty` the canonical sum of the inputs, which is the same whether they are recordings or
 * counts made from those. `decoding` is complete, and `summaries` as for input_decode.
 */
bool inputs_sum(const struct input_options *options, const struct decode_options *decoding,
		struct binaries *binaries, struct profile *empty, GPtrArray *summaries,
		GError **error);
