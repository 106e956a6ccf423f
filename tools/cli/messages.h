/* How every subcommand speaks to the user. Each of these first erases the progress bar. */
#pragma once

#include <stdbool.h>

enum {
	EXIT_USAGE = 2
};

void print_warning(const char *message);

/* Returns the exit status. */
int print_failure(const char *message, bool is_usage);
