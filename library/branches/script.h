/* Samples as text, the way `perf script -F ip,brstack --show-mmap-events` prints them. */
#pragma once

#include <stdio.h>

#include "library/inputs/input.h"

/* Prints to standard output. A reader that leaves early is no failure. */
bool script_write(const struct input_options *options, FILE *stream, GPtrArray *warnings,
		  GError **error);
