/* Ranges and branches for the compilers, from an input that has only sampled addresses. */
#pragma once

#include "core/profile/profile.h"
#include "symbolize/binaries.h"
#include "symbolize/binary/binary.h"

/*
 * For each of `modules` that has samples and no ranges, adds the ranges and direct branches that
 * the samples suggest, and warns that they are estimates. The profile stays normalized.
 */
void estimate_from_samples(struct profile *profile, struct binaries *binaries,
			   const GPtrArray *modules, GPtrArray *warnings);

/*
 * Adds the code that ran after each sampled branch, up to the next branch. `samples` are all those
 * of one binary. Returns false and adds nothing if they are samples of any kind of instruction.
 */
bool sampled_branches_add_ranges(struct profile *profile, const struct binary *binary, enum isa isa,
				 const struct sample_count *samples, size_t count);
