/* Turns one binary's ranges and branches into a sample profile, as GCC looks counts up. */
#pragma once

#include "exporter/executed.h"
#include "exporter/sample_profile.h"

/* Major versions of GCC. */
struct gcc_versions {
	unsigned producer; /* built the binary; 0 for another compiler */
	unsigned consumer; /* will read the profile */
};

/* Returns a sorted profile, which is empty if DWARF covers none of the code that ran. */
struct sample_profile *gcc_samples_build(const struct executed *code, struct gcc_versions versions);
