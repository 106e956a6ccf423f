/* What to change in the recording command, where much was lost. */
#pragma once

#include "core/profile/summary.h"

/* Adds each new sentence to `advice`, for an input that was recorded as in `summary`. */
void advise(const struct summary *summary, const struct stats *stats, GPtrArray *advice);
