/* Samples as a perf.data file, like that of `perf inject --itrace --strip`. */
#pragma once

#include "library/inputs/input.h"

/*
 * A file appears whole or not at all. A stream, such as "-", gets the pipe layout and is closed
 * after, and there a reader that leaves early is no failure.
 */
bool inject_write(const struct input_options *options, const char *output, GPtrArray *warnings,
		  GError **error);
