/* Records a program, or running processes, on this machine's own CPU, with perf. */
#pragma once

#include "recorder/command/request.h"
#include "recorder/perf/options.h"

/*
 * Says which source it uses. Sets `status` to the command's, as a shell reports it; to 0 if there
 * is none, or its time ran out.
 */
bool record_natively(const struct request *request, const struct perf_options *options, int *status,
		     GPtrArray *warnings, GError **error);
