/* The answer of `trace2prof calls`. docs/commands.md describes the keys. */
#pragma once

#include <jansson.h>

#include "core/calls/log.h"
#include "core/profile/profile.h"
#include "symbolize/binaries.h"

/* Each measure's key in the JSON, and its name for --sort. */
extern const struct measure_name {
	const char *key, *option;
} measure_names[MEASURES];

static inline bool log_has_measure(const struct call_log *log, enum measure measure)
{
	return measure == MEASURE_INSTRUCTIONS ||
	       (measure == MEASURE_CYCLES ? log->has_cycles : log->clock == CLOCK_MEASURED);
}

json_t *calls_describe(const struct call_log *log, const char *function,
		       const struct profile *profile, struct binaries *binaries);

/* Appends the same for people. */
void calls_write_text(const json_t *calls, GString *out);
