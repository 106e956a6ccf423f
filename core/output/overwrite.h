/* Keeps an output from overwriting an input, a binary or a recording. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Each may replace an earlier one of its kind. */
enum output_kind {
	OUTPUT_DERIVED, /* a profile, statistics or a depfile */
	OUTPUT_COUNTS,
	OUTPUT_SAMPLES, /* as `inject` writes them */
	OUTPUT_RECORDING,
};

/* Refuses an output that is one of the NULL-terminated `inputs`. Either may be NULL. */
bool output_spares(const char *path, const char *const *inputs, GError **error);

/* Refuses to replace code, or a recording or counts of another kind. `path` may be NULL. */
bool output_may_replace(const char *path, enum output_kind kind, GError **error);
