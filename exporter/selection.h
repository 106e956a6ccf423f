/* Which binaries an output describes. */
#pragma once

#include "exporter/formats.h"

/* Returns the `modules` of struct writer_input. `given` is the NULL-terminated --binary list. */
GPtrArray *select_modules(const struct profile *profile, struct binaries *binaries,
			  const char *const *given, const struct format *format,
			  GPtrArray *warnings, GError **error);
