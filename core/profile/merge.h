/* Sums profiles. The result does not depend on their order, nor on which were summed before. */
#pragma once

#include "core/profile/profile.h"

/* The sum grows in `empty`, which stays the caller's. */
struct merge *merge_new(struct profile *empty);
void merge_free(struct merge *merge);

typedef struct merge Merge;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Merge, merge_free)

/*
 * Adds `part`, which counts the same event, as if it were given `weight` times, and takes its rows.
 * Fails if a total would reach 2^63, or if two builds have one identity; the sum is then of no use.
 */
bool merge_add(struct merge *merge, struct profile *part, uint64_t weight, GError **error);

/* Takes further rows of the part that was added last, which so need not fit in memory at once. */
bool merge_add_rows(struct merge *merge, struct profile *part, GError **error);

/* Makes the sum canonical. No part may follow. */
void merge_finish(struct merge *merge);
