/*
 * A sample stands for as many events as its period, which varies. Ranges and branches have no
 * period of their own, and compilers expect small counts, so those of a sampled profile count
 * samples of its mean period. Each function here leaves a whole trace as it is.
 */
#pragma once

#include "core/profile/profile.h"

/* Makes ranges and branches count events, so that they can be summed with another profile's. */
void periods_multiply(struct profile *profile);

/* The reverse, for a normalized profile. It changes nothing else if all periods were equal. */
void periods_divide(struct profile *profile);

/* Makes `samples` count in the same way, for formats that have no place for their periods. */
void periods_weigh_samples(struct profile *profile);
