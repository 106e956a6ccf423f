/* Finds the lines of a profile that an edit of the source has moved or replaced. */
#pragma once

#include "library/check/outline.h"

/* Sets `is_stale` on those lines of a declared function, and `is_replaced` on what they called. */
void align_function(struct outlines *outlines, const struct source_function *function);
