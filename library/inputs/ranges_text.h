/* AutoFDO's text of ranges, sampled addresses and branches, as we and simpleperf write it. */
#pragma once

#include "core/profile/profile.h"

/*
 * Fills the modules, ranges, samples and branches of a new profile. The text does not tell
 * instruction sets. If it has only one binary and no name for it, that is `default_path`, if any.
 */
bool ranges_text_parse(GBytes *text, const char *default_path, struct profile *empty,
		       GError **error);
