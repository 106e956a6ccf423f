/* The part of a report that says where the instructions or samples lie. */
#pragma once

#include "core/profile/profile.h"
#include "symbolize/binaries.h"

#include <jansson.h>

/* Sets `unit`, `total`, `threads`, `binaries`, `functions` and `edges`, the largest first. */
void report_add_shares(json_t *report, const struct profile *profile, struct binaries *binaries);
