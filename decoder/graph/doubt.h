/*
 * Trace has no checksum, so damage shows only some way on, where a packet is malformed or
 * contradicts the code. The last of the way there may never have run, and is not counted.
 */
#pragma once

#include "decoder/graph/path.h"

/* Shortens the doubtful segments of a finished path, and removes those that are left empty. */
void path_trim_before_errors(struct path *path, struct run **steps, struct runs *runs);
