/* Each thread's call stack, rebuilt from its calls and returns as its segments are replayed. */
#pragma once

#include "core/profile/profile.h"
#include "decoder/flow/sink.h"

/* When it finishes, it stores the counts by context in the profile. */
struct sink *replay_new(const struct machine *machine, bool counts_calls, struct profile *profile);
