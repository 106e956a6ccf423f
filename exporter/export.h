/* The whole way from recordings to a written profile. */
#pragma once

#include "decoder/decoder.h"
#include "exporter/formats.h"

struct export_options {
	const char *const *inputs;	 /* NULL-terminated; they are summed */
	const char *output, *output_dir; /* one is NULL; a folder needs a per-binary format */
	const char *stats_output;	 /* or NULL */
	const struct format *format;
	struct binary_search search;
	enum engine engine;
	bool timeless;
	bool context_sensitive; /* only for LLVM's formats */
	bool strict;		/* fail if any trace was damaged or lacked its code */
	unsigned workers;
	unsigned gcc_version; /* as in struct writer_input */
};

/* On failure each output file is whole or untouched. Warnings are added in either case. */
bool export_run(const struct export_options *options, GPtrArray *warnings, GError **error);
