/* The differential flame graph. The plain one is among the writers in common/writer.h. */
#pragma once

#include "exporter/common/writer.h"

/*
 * Appends a page that compares two profiles, whose stacks it matches by their functions' names.
 * Each input gets its own warnings. Fails if one has no stacks, or if they count different events.
 */
bool write_flamegraph_diff(const struct writer_input *old, const struct writer_input *new,
			   GString *out, GError **error);
