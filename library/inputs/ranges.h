/* AutoFDO's text of ranges, sampled addresses and branches, as we and simpleperf write it. */
#pragma once

#include "core/profile/profile.h"
#include "decoder/decoder.h"

/*
 * Fills the modules, ranges, samples and branches of a new profile. The text does not tell
 * instruction sets. If it has only one binary and no name for it, that is `default_path`, if any.
 */
bool ranges_text_parse(GBytes *text, const char *default_path, struct profile *empty,
		       GError **error);

/*
 * Checks the ranges against their code, where that is at hand, and counts their instructions. Then
 * repeats everything under one unknown thread and unknown callers.
 */
bool ranges_profile_complete(struct profile *profile, const struct code_provider *code,
			     GError **error);
