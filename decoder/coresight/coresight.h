/* CoreSight as a source of trace. */
#pragma once

#include "decoder/options/options.h"
#include "decoder/perf/recording.h"
#include "decoder/workers/source.h"

/* The recording, the machine and the options must outlive the source. */
struct source *coresight_from_recording(const struct recording *recording,
					const struct machine *machine,
					const struct decode_options *options, GError **error);

/* Reads a snapshot folder, and fills and seals the machine from its memory dumps. */
struct source *coresight_from_snapshot(const char *folder, struct machine *machine,
				       const struct decode_options *options, GError **error);
