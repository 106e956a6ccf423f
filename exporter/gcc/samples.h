/* Turns one binary's ranges and branches into a sample profile, as GCC looks counts up. */
#pragma once

#include "exporter/gcc/version.h"
#include "exporter/sample_profile.h"

/* Returns a sorted profile, which is empty if DWARF covers none of the code that ran. */
struct sample_profile *gcc_samples_build(const struct executed *code, struct gcc_versions versions);
