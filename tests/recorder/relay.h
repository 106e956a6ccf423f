/* Building and recording programs/relay.c. */
#pragma once

#include "tests/programs/scenarios.h"

#define RECORD_RELAY(options) CLEAN_ENVIRONMENT "trace2prof record --emulate " options " ./relay "

static inline void build_relay(void)
{
	SHELL_OK("%s-linux-gnu-gcc -O1 -no-pie -o relay '%s'", machine->name,
		 source_path("tests/recorder/programs/relay.c"));
}

/* The folded stacks that pass through its function `work`. */
static inline const char *stacks_of_work(const char *input)
{
	return SHELL_OK("trace2prof export --strict -f folded -o - %s | grep ';work[; ]'", input);
}
