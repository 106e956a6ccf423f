/* Sorts and sums one of the profile's lists, in place: there can be millions of rows. */
#pragma once

#include "core/profile/columns.h"

/* Sorts by the columns before the first amount, and sums the rows that agree in all of those. */
void rows_normalize(GArray *rows, const struct column *columns);
