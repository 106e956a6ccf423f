/* A mapping as the readers of perf's records expect it. */
#pragma once

#include "decoder/machine/space.h"
#include "exporter/perf_data/writer.h"
#include "symbolize/binaries.h"

/* The result borrows its path. */
struct perf_mapping mapping_for_readers(struct binaries *binaries, const struct mapping *mapping);
