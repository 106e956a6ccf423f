/* The calls of a profile by their sites, as callgrind sees them. */
#pragma once

#include "exporter/common/diagnosis.h"
#include "exporter/stacks/places.h"

/*
 * All calls from one instruction to one function. The costs of those to a function sum to its
 * inclusive total, so a call that recurses adds none.
 */
struct site_call {
	location_t site; /* NOWHERE if the caller is unknown */
	location_t entry;
	const struct function *callee;
	uint64_t count, cost;
};

/* Returns a new array of struct site_call, in an order that follows from the profile alone. */
GArray *site_calls(const struct profile *profile, struct places *places);
