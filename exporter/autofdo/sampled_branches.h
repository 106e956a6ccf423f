/* Ranges from samples of single branches, which is what Arm SPE takes with its branch filter. */
#pragma once

#include "core/profile/profile.h"
#include "symbolize/binary/binary.h"

/*
 * Adds the code that ran after each sampled branch, up to the next branch. `samples` are all those
 * of one binary. Returns false and adds nothing if they are samples of any kind of instruction.
 */
bool sampled_branches_add_ranges(struct profile *profile, const struct binary *binary, enum isa isa,
				 const struct sample_count *samples, size_t count);
