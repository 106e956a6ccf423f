/* Intel PT as a source of trace. */
#pragma once

#include "decoder/options/options.h"
#include "decoder/perf/recording.h"
#include "decoder/workers/source.h"

/* The recording and the machine must outlive the source. */
struct source *pt_from_recording(const struct recording *recording, const struct machine *machine,
				 const struct decode_options *options, GError **error);
