/* The trace units of a perf recording. */
#pragma once

#include "decoder/coresight/unit.h"
#include "decoder/perf/recording.h"

/* Returns an array of struct trace_unit, from the recording's header and its HW_ID records. */
GArray *units_from_recording(const struct recording *recording, GError **error);

/* The unit of `cpu`, or NULL. */
const struct trace_unit *units_find_cpu(const GArray *units, int32_t cpu);

/* The unit that writes under `trace_id` to the sink that `cpu` uses, or NULL. */
const struct trace_unit *units_find_id(const GArray *units, uint8_t trace_id, int32_t cpu);
