/* Which binaries an output describes. */
#pragma once

#include "library/export/pipeline.h"

/* Returns a new array of the modules that have counts, by path. */
GPtrArray *modules_that_ran(const struct profile *profile);

/* Returns the `modules` of struct writer_input. */
GPtrArray *select_modules(const struct profile *profile, struct binaries *binaries,
			  const struct export_options *options, GPtrArray *warnings,
			  GError **error);
