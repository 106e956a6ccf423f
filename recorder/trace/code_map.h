/* What a recording has said so far about one process's code: disjoint spans, by address. */
#pragma once

#include "exporter/perf_data/writer.h"

/* perf's name for memory without a file. */
#define ANONYMOUS_PATH "//anon"

/* The part of a mapping that nothing has replaced. Mappings outlive the map. */
struct code_span {
	uint64_t start, end;
	const struct perf_mapping *mapping;
};

static inline bool mapping_is_anonymous(const struct perf_mapping *mapping)
{
	return g_str_equal(mapping->path, ANONYMOUS_PATH);
}

/* Returns the span at `address` if it has the same code there as `mapping`, else NULL. */
const struct code_span *code_map_find(const GArray *spans, const struct perf_mapping *mapping,
				      uint64_t address);

/* Returns whether it has replaced other code. */
bool code_map_add(GArray *spans, const struct perf_mapping *mapping);
