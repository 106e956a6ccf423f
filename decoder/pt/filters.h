/* Address filters, as perf records them: "filter 0x1000/0x200@/bin/ls, stop 0x...". */
#pragma once

#include "decoder/machine/space.h"

struct filter {
	bool stops; /* tracing ends for good in this range; else it is on only in such ranges */
	uint64_t start, size;
	char *path; /* then `start` is a file offset; NULL for a kernel address */
};

/* Returns an array of struct filter. */
GArray *filters_parse(const char *text, GError **error);

/* Where a filter's range starts in this address space. False if it is not mapped. */
bool filter_locate(const struct filter *filter, const struct space *space, uint64_t *address);

/* Whether the filters turn tracing off at `address`. */
bool filters_exclude(const GArray *filters, const struct space *space, uint64_t address);
