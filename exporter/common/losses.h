/* What was lost while decoding, in words for people and in JSON for programs. */
#pragma once

#include "core/profile/profile.h"
#include "symbolize/binaries.h"

#include <jansson.h>

/* Adds a warning for each kind of loss, and for each module whose code was missed. */
void losses_describe(const struct profile *profile, struct binaries *binaries, GPtrArray *warnings);

/* The number of places at which trace was damaged or lacked its code. */
uint64_t losses_count_errors(const struct stats *stats);

json_t *losses_stats_json(const struct stats *stats);
void losses_write_stats(const struct stats *stats, GString *out);
