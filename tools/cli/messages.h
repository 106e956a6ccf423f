/*
 * How every subcommand speaks to the user. Each of these first erases the progress bar, and keeps
 * the paths and names in a message from steering the terminal.
 */
#pragma once

#include <stdbool.h>

enum {
	EXIT_USAGE = 2
};

void print_note(const char *message);
void print_warning(const char *message);

/* Returns the exit status. */
int print_failure(const char *message, bool is_usage);
