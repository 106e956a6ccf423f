/* The one arrangement of a profile that does not depend on how it was put together. */
#pragma once

#include "core/profile/profile.h"

enum {
	MAX_THREADS_PER_NAME = 16
};

/*
 * Sorts the modules, joins and sorts equal threads and equal contexts, and normalizes the rest.
 * Every index and location changes.
 *
 * Across a fleet, thread ids mean nothing, and would keep a tree of calls for every process that
 * ever ran. So in a sum of recordings, the threads of one name become a single thread without ids
 * if there are more than MAX_THREADS_PER_NAME, or if one has no ids already. The outcome is the
 * same whether or not parts of the sum were treated first.
 */
void profile_make_canonical(struct profile *profile, bool is_sum);

/* The order of a canonical profile's threads, among which no two are equal. */
int threads_compare(const struct thread *a, const struct thread *b);

/*
 * Returns a new array of the distinct ones among `old`, each directly followed by its descendants.
 * Roots are in the order of their threads, and siblings in that of their sites, with a gap last.
 * Fills in where each old context went.
 */
GArray *contexts_in_preorder(const GArray *old, uint32_t *new_index);
