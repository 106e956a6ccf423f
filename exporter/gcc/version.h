/* What differs between the releases of GCC. */
#pragma once

#include "exporter/autofdo/executed.h"

/* The first major version with each trait. */
enum {
	GCC_WITH_AUTOFDO = 5,
	GCC_WITH_LAYOUT_2 = 12,
	GCC_MATCHING_DISCRIMINATORS = 13,
	GCC_VECTORIZING_SAFELY = 14, /* see loops.h */
	GCC_HOISTING_MARKS = 14,
	GCC_DISCRIMINATING_MARKS = 16,
	GCC_WITH_LAYOUT_3 = 16,
	GCC_MATCHING_BASE_CONSTRUCTORS = 16,
	GCC_PACKING_DISCRIMINATORS = 16,
};

/* Marks a line that has a count but no code, for the releases that ignore discriminators. */
#define GCC_FILLER_DISCRIMINATOR 0xffff

/* Major versions of GCC. */
struct gcc_versions {
	unsigned producer; /* built the binary; 0 for another compiler */
	unsigned consumer; /* will read the profile */
};
