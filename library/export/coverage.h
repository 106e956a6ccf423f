/* What an output for some binaries leaves out, since a compiler takes any profile in silence. */
#pragma once

#include "library/export/options.h"

/*
 * Warns if most of what ran lies outside `selected`, and of counts that belong to other builds of
 * those. The latter fail a strict export.
 */
bool coverage_check(const struct profile *profile, struct binaries *binaries,
		    const GPtrArray *selected, const struct export_options *options,
		    GPtrArray *warnings, GError **error);
