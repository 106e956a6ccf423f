/* Replaces stacks that are too many, or that are estimates, by a fair sample with exact totals. */
#pragma once

#include "exporter/stacks/strata.h"

/*
 * Keeps about `budget` samples, or more if each function's one and the bound on the error need it.
 * `strata` has the true totals. `estimated` is the profile if the samples do not, else NULL.
 */
void stacks_sample(struct stacks *stacks, struct strata *strata, size_t budget,
		   const struct profile *estimated);
