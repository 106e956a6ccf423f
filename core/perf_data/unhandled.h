/* What a recording holds that this reader skips, and what perf left out. Both are reported. */
#pragma once

#include "core/perf_data/records.h"

enum {
	MAX_LISTED_TYPES = 8
};

/* Starts as zeros. */
struct unhandled {
	uint64_t records;
	uint32_t types[MAX_LISTED_TYPES]; /* the first ones among those records */
	size_t type_count;
	uint64_t samples; /* of events that the file does not describe */
	uint64_t aux_flags;

	/* What perf says that it left out itself. */
	uint64_t decode_errors, cut_maps;
};

/* Ignores a record in which all is known. */
void unhandled_note(struct unhandled *unhandled, const struct perf_record *record);

/* Adds one warning for each kind, the file's features and its events' flags included. */
void unhandled_warn(const struct unhandled *unhandled, const struct perf_file *file,
		    GPtrArray *warnings);
