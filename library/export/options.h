/* What an export is asked for, once it has been checked. */
#pragma once

#include "exporter/formats.h"
#include "library/inputs/input.h"

struct export_options {
	struct input_options input;
	const char *output, *output_dir; /* one is NULL; a folder needs a per-binary format */
	const char *stats_output;	 /* or NULL */
	const char *depfile;		 /* or NULL */
	const struct format *format;
	bool context_sensitive; /* only for LLVM's formats */
	bool strict;		/* fail if any trace was damaged or lacked its code */
	unsigned gcc_version;	/* as in struct writer_input */
};
