/* Which events are the same, so that their counts can be summed. */
#pragma once

#include "core/profile/profile.h"

/* Ignores all but "cycles" in "cycles:upp", and in "cpu_atom/cycles,period=9/u". */
bool event_names_agree(const char *a, const char *b);

/* Fails if `profile` holds counts of something else. `event` is NULL for a whole trace. */
bool event_check_summable(const struct profile *profile, const char *event, GError **error);
