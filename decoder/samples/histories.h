/* Ranges and branches from the branch histories of samples. */
#pragma once

#include "core/profile/profile.h"
#include "decoder/samples/raw_sample.h"

struct histories;

struct histories *histories_new(void);
void histories_add(struct histories *histories, const struct raw_sample *sample);

/*
 * Adds the counts to the profile, in events, and the pairs that bound no range to its losses. Frees
 * it.
 */
void histories_finish(struct histories *histories, const struct machine *machine,
		      struct profile *profile);
