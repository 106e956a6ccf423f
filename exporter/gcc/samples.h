/* Turns one binary's ranges and branches into a sample profile, as GCC looks counts up. */
#pragma once

#include "exporter/autofdo/sample_profile.h"
#include "exporter/gcc/version.h"

/* Returns a sorted profile, which is empty if DWARF covers none of the code that ran. */
struct sample_profile *gcc_samples_build(const struct executed *code, struct gcc_versions versions);
