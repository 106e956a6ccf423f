/* The part of a report that has the call graph. */
#pragma once

#include "exporter/stacks/stacks.h"

#include <jansson.h>

/* Sets `functions` and `edges`, each with the largest first. `stacks` may be NULL. */
void report_add_functions(json_t *report, const struct profile *profile, struct stacks *stacks,
			  uint64_t total);
