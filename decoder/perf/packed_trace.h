/* The trace that `simpleperf record -z` compresses, each payload as a zstd frame of its own. */
#pragma once

#include "decoder/perf/recording.h"

/*
 * If the recording's payloads are compressed, unpacks them into its spool and points its buffers
 * there: decoding reads them by offset. A damaged frame gives the bytes before the damage.
 */
bool packed_trace_unpack(struct recording *recording, GError **error);
