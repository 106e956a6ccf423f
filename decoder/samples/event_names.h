/* Which events are the same, so that their counts can be summed. */
#pragma once

#include "core/profile/profile.h"

/* Returns a new "cycles" for "cycles:upp", and for "cpu_atom/cycles,period=9/u". */
char *event_counter(const char *name);

/* Whether they have the same counter. */
bool event_names_agree(const char *a, const char *b);

/* Whether each names a kind of core, and not the same one. */
bool event_cores_differ(const char *a, const char *b);

/* Whether they agree, and `wanted` asks for no other kind of core or level of privilege. */
bool event_name_selects(const char *wanted, const char *name);

/* Fails if `profile` holds counts of something else. `event` is NULL for a whole trace. */
bool event_check_summable(const struct profile *profile, const char *event, GError **error);
