/* Samples as text, the way `perf script -F ip,brstack --show-mmap-events` prints them. */
#pragma once

#include "library/inputs/input.h"

/* Prints to standard output. A reader that leaves early is no failure. */
bool script_print(const struct input_options *options, GPtrArray *warnings, GError **error);
