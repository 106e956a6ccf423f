/* What an output for some binaries leaves out, since a compiler takes any profile in silence. */
#pragma once

#include "library/export/export.h"

/* Returns a new array of double: how much ran in each module, in bytes of code or else in events.
 */
GArray *coverage_weights(const struct profile *profile);

/*
 * Warns if most of what ran lies outside `selected`, and of counts that belong to other builds of
 * those. The latter fail a strict export.
 */
bool coverage_check(const struct profile *profile, struct binaries *binaries,
		    const GPtrArray *selected, const struct export_options *options,
		    GPtrArray *warnings, GError **error);

/* Roughly: the last instruction counts as one of average size. */
static inline double bytes_run(const struct range_count *range)
{
	return (double)range->count * (double)(range->last - range->first + 4);
}
