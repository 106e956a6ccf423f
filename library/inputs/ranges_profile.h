/* Supplies what a text of ranges leaves out, so that every format can be written from it. */
#pragma once

#include "decoder/decoder.h"

/*
 * Checks the ranges against their code, where that is at hand, and counts their instructions. Then
 * repeats everything under one unknown thread and unknown callers.
 */
bool ranges_profile_complete(struct profile *profile, const struct code_provider *code,
			     GError **error);
