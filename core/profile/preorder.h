/* The order of calling contexts that keeps similar stacks together. */
#pragma once

#include "core/profile/profile.h"

/*
 * Returns a new array of the distinct ones among `old`, each directly followed by its descendants.
 * Roots are in the order of their threads, and siblings in that of their sites, with a gap last.
 * Fills in where each old context went.
 */
GArray *contexts_in_preorder(const GArray *old, uint32_t *new_index);
