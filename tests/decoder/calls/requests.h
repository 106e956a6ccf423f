/* Building and recording requests.cpp. */
#pragma once

#include "tests/programs/scenarios.h"
#include "tests/support/outputs.h"

static inline void build_requests(void)
{
	SHELL_OK("%s-linux-gnu-g++ -O2 -g -Wl,-z,now -o requests '%s'", machine->name,
		 source_path("tests/decoder/calls/programs/requests.cpp"));
}

static inline void record_requests(const char *scenario)
{
	SHELL_OK(CLEAN_ENVIRONMENT "trace2prof record --emulate ./requests %s", scenario);
}

static inline const char *calls_of(const char *function, const char *options)
{
	return SHELL_OK("trace2prof calls --json --function '%s' %s", function, options);
}
