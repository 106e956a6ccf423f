/* Each thread's call stack, rebuilt from its calls and returns as its segments are replayed. */
#pragma once

#include "core/profile/profile.h"
#include "decoder/flow/timeline.h"

struct replay;

struct replay *replay_new(const struct machine *machine, bool counts_calls,
			  struct profile *profile);

/* `self` is a struct replay. */
segment_fn replay_segment;

/* Stores the counts by context in the profile, and frees the replay. */
void replay_finish(struct replay *replay);
