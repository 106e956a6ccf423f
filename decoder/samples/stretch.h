/* Judges the code between two neighbours in a branch stack, which hardware can get wrong. */
#pragma once

#include "core/profile/profile.h"
#include "decoder/machine/machine.h"

/*
 * Whether `range` can have run straight through. If its code is at hand, that has to lead from the
 * first instruction to the last, and the range gets its instruction set.
 */
bool stretch_check(const struct machine *machine, struct range_count *range);

/*
 * Whether a branch can have been taken twice with no other in between. Some Intel processors
 * repeat the newest entry of a stack, and only such a loop excuses that.
 */
bool stretch_is_loop(const struct machine *machine, location_t from, location_t to);
