/* The end of a subcommand that works with GErrors. */
#pragma once

#include <glib.h>

#include "tools/cli/messages.h"

/* Prints the warnings, which may be NULL, then the error, if any. Returns the exit status. */
int report_outcome(const GPtrArray *warnings, const GError *error);
