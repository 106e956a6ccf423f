/* How every subcommand reports to the user. */
#pragma once

#include <glib.h>

enum {
	EXIT_USAGE = 2
};

/* Prints the warnings, which may be NULL, then the error, if any. Returns the exit status. */
int report_outcome(const GPtrArray *warnings, const GError *error);
