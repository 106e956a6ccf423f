/* The samples of a trace, in time order: one by one, as text, or as a perf.data file. */
#pragma once

#include "decoder/branches/listener.h"
#include "decoder/machine/space.h"
#include "exporter/perf_data/writer.h"
#include "library/inputs/input.h"
#include "symbolize/binaries.h"
#include <stdio.h>

/*
 * Hands the listener what `options->decoding.itrace` asks for from the one input, and warns of what
 * was lost. Given binaries select the processes that map one of them. Fails, and says why, if there
 * was not a single sample.
 */
bool stream_samples(const struct input_options *options, struct binaries *binaries,
		    struct sample_listener *listener, GPtrArray *warnings, GError **error);

/* A mapping as the readers of perf's records expect it. The result borrows its path. */
struct perf_mapping mapping_for_readers(struct binaries *binaries, const struct mapping *mapping);

/* As `perf script -F ip,brstack --show-mmap-events` prints them. A reader that leaves early is no
 * failure. */
bool script_write(const struct input_options *options, FILE *stream, GPtrArray *warnings,
		  GError **error);

/*
 * A file appears whole or not at all. A stream, such as "-", gets the pipe layout and is closed
 * after, and there a reader that leaves early is no failure.
 */
bool inject_write(const struct input_options *options, const char *output, GPtrArray *warnings,
		  GError **error);

/* Returns copies, the program's first: readers know it by that, and it need not lie lowest. */
GArray *mappings_in_reading_order(const struct space *space);
