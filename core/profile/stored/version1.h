/* The lists of version 1, in which each column is a repeated field. */
#pragma once

#include "core/profile/stored/layout.h"

/* The most that version1_read allocates. */
uint64_t version1_memory(const Trace2prof__Counts *counts, const struct profile *profile);

/*
 * Fills every list of `profile`, given the index there of each of the file's modules. Returns the
 * name of the first part that makes no sense, or NULL.
 */
const char *version1_read(Trace2prof__Counts *counts, const uint32_t *module_index,
			  struct profile *profile);
