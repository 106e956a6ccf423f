/* Which binaries an output describes. */
#pragma once

#include "library/export/options.h"

/* Returns the `modules` of struct writer_input. */
GPtrArray *select_modules(const struct profile *profile, struct binaries *binaries,
			  const struct export_options *options, GPtrArray *warnings,
			  GError **error);
