/* Where and when a recording was made, as far as its file tells. */
#pragma once

#include "core/profile/sighting.h"
#include "decoder/machine/clock.h"
#include "decoder/perf/container/file.h"

/* After the first pass. `span` is from the first record to the last. The strings go in `names`. */
struct occasion occasion_read(const struct perf_file *file, kernel_time_t span,
			      GStringChunk *names);

/* A time by which a record had been written, if the last one came `span` after it. */
int64_t occasion_time_before_end(const struct occasion *occasion, kernel_time_t span);
