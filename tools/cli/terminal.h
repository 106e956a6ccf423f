/*
 * What every subcommand shows on standard error. Each message first erases the progress bar, and
 * the paths and names in it cannot steer the terminal.
 */
#pragma once

#include "library/trace2prof.h"

enum {
	EXIT_USAGE = 2
};

/* What draws the bar, or NULL if standard error is no terminal. A full bar is erased. */
trace2prof_progress_fn *progress_bar(void);

void print_note(const char *message);
void print_warning(const char *message);

/* Returns the exit status. */
int print_failure(const char *message, bool is_usage);
