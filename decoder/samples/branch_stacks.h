/* Ranges and branches from the branch stacks of samples (LBR, BRBE). */
#pragma once

#include "core/profile/profile.h"
#include "decoder/samples/raw_sample.h"

struct branch_stacks;

struct branch_stacks *branch_stacks_new(void);
void branch_stacks_add(struct branch_stacks *stacks, const struct raw_sample *sample);

/*
 * Adds the counts to the profile, in events, and the pairs that bound no range to its losses. Frees
 * it.
 */
void branch_stacks_finish(struct branch_stacks *stacks, const struct machine *machine,
			  struct profile *profile);

/*
 * Whether a branch can have been taken twice with no other in between. Some Intel processors
 * repeat the newest entry of a stack, which is right only for such a loop.
 */
bool branch_can_repeat(const struct machine *machine, location_t from, location_t to);
