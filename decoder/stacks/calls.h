/* The calls that each context makes, and its jumps to the start of a function. */
#pragma once

#include "decoder/stacks/functions.h"
#include "decoder/stacks/visits.h"

/* An entry is an indirect one, at the end of a run. `context` is that of the branch itself. */
static inline void calls_add_entry(struct histogram *entries, const struct run *run,
				   location_t target, uint32_t context, uint64_t count)
{
	histogram_add(entries, target, (uint64_t)run->exit_number << 32 | context, count);
}

/* Stores the entries in the profile, and the direct ones among the settled visits. */
void calls_store(struct histogram *entries, const struct visits *visits,
		 struct functions *functions);
