/* The distribution of a profile's counts, from which a compiler learns what is hot. */
#pragma once

#include "exporter/autofdo/sample_profile.h"

#define SUMMARY_CUTOFFS 16

/* The hottest lines that make up a share of all counts. */
struct summary_cutoff {
	uint32_t per_million;
	uint64_t least_count, lines;
};

struct profile_summary {
	uint64_t total, largest_count, largest_head, lines, functions;
	struct summary_cutoff cutoffs[SUMMARY_CUTOFFS];
};

struct profile_summary summary_of(const struct sample_profile *samples);
