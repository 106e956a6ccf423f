/* A snapshot's position is only a place in the ring, so overlap has to be found by content. */
#pragma once

#include "core/base/cursor.h"

/* How many bytes at the start of a snapshot are no later than the end of the one before. */
size_t pt_measure_overlap(struct cursor earlier, struct cursor later);
