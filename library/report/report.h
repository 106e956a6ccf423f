/* What inputs hold, what was lost and what to do about it. docs/commands.md describes the keys. */
#pragma once

#include "library/inputs/input.h"

#include "core/profile/profile.h"
#include "core/profile/summary.h"
#include "exporter/stacks/stacks.h"
#include "symbolize/binaries.h"
#include <jansson.h>

/*
 * Returns the report, which holds the warnings too. An input that gives no profile is explained,
 * and is no failure; one that cannot be read at all is.
 */
json_t *report_make(const struct input_options *options, GError **error);

/* Appends the same for people. */
void report_write_text(const json_t *report, GString *out);

/* Sets `unit`, `total`, `threads`, `binaries`, `functions` and `edges`, the largest first. */
void report_add_shares(json_t *report, const struct profile *profile, struct binaries *binaries);

/* Sets `functions` and `edges`, each with the largest first. `stacks` may be NULL. */
void report_add_functions(json_t *report, const struct profile *profile, struct stacks *stacks,
			  uint64_t total);

/* Adds each new sentence to `advice`, for an input that was recorded as in `summary`. */
void advise(const struct summary *summary, const struct stats *stats, GPtrArray *advice);
