/* Keeps an output from destroying what no export could bring back. */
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

/* Refuses an output, which may be NULL, that holds code, or a recording or counts of another kind.
 */
bool output_may_replace(const char *path, enum output_kind kind, GError **error);
