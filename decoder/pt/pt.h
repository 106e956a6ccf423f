/* Intel PT as a source of trace. */
#pragma once

#include "decoder/decoder.h"
#include "decoder/flow/source.h"
#include "decoder/perf/recording.h"

/* The recording and the machine must outlive the source. */
struct source *pt_from_recording(const struct recording *recording, const struct machine *machine,
				 const struct decode_options *options, GError **error);
