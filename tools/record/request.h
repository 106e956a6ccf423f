/* What the user asked `trace2prof record` for. */
#pragma once

#include "tools/record/sources.h"
#include "tools/record/strobe.h"

struct request {
	char **command;
	char *output;
	gboolean dry_run;
	void (*tell)(const char *note); /* how it will record, before the program starts */

	const struct perf_source *source; /* NULL for the best */

	gboolean emulate;
	char *sysroot; /* NULL for the architecture's default */
	struct strobing strobing;
};
