/* What inputs hold, what was lost and what to do about it. docs/commands.md describes the keys. */
#pragma once

#include "library/inputs/input.h"

#include <jansson.h>

/*
 * Returns the report, which holds the warnings too. An input that gives no profile is explained,
 * and is no failure; one that cannot be read at all is.
 */
json_t *report_make(const struct input_options *options, GError **error);

/* Appends the same for people. */
void report_write_text(const json_t *report, GString *out);
