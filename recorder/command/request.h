/* What the user asked `trace2prof record` for. */
#pragma once

#include "recorder/command/strobe.h"

struct request {
	char **command;	    /* NULL only if perf attaches to running processes */
	const char *output; /* NULL if the recording goes to `take_part` */
	void (*take_part)(void *data, int descriptor);
	void *part_data;
	gboolean dry_run;
	void (*tell)(const char *note); /* how it will record, before the program starts */

	bool emulate;
	char **only;	     /* patterns, or NULL for all programs */
	const char *sysroot; /* NULL for the architecture's default */
	struct strobing strobing;
};
