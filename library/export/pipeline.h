/* The whole way from recordings to a written profile. */
#pragma once

#include "library/export/options.h"

/* On failure each output file is whole or untouched. Warnings are added in either case. */
bool export_run(const struct export_options *options, GPtrArray *warnings, GError **error);
