/* Follows segments with their threads' stacks, and counts what ran under each context. */
#pragma once

#include "decoder/stacks/recovery.h"

struct player *player_new(struct contexts *contexts, struct functions *functions,
			  bool counts_calls);

/*
 * Plays the first of one thread's `count` stints, which has been joined to the stack. The others
 * may tell of callers.
 */
void player_play(struct player *player, struct stack *stack, const struct stint *stints,
		 size_t count, bool is_counted);

/* Stores the counts in the profile, and frees the player. */
void player_finish(struct player *player);
