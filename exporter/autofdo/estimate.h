/* Ranges and branches for the compilers, from an input that has only sampled addresses. */
#pragma once

#include "core/profile/profile.h"
#include "symbolize/binaries.h"

/*
 * For each of `modules` that has samples and no ranges, adds the ranges and direct branches that
 * the samples suggest, and warns that they are estimates. The profile stays normalized.
 */
void estimate_from_samples(struct profile *profile, struct binaries *binaries,
			   const GPtrArray *modules, GPtrArray *warnings);
