/* Samples as a perf.data file, like that of `perf inject --itrace --strip`. */
#pragma once

#include "exporter/input.h"

/*
 * A file appears whole or not at all. "-" (standard output, which is closed after), a pipe or a
 * device gets the pipe layout, and there a reader that leaves early is no failure.
 */
bool inject_write(const struct input_options *options, const char *output, GPtrArray *warnings,
		  GError **error);
