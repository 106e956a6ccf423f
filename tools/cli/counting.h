/* record -f counts: exports a recording while it is being made, part by part. */
#pragma once

#include "recorder/recorder.h"

/* Like record, but the output holds counts. */
bool record_counts(struct record_options *options, int *status, GPtrArray *warnings,
		   GError **error);
