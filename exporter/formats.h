/* The output formats. */
#pragma once

#include "exporter/common/writer.h"

struct format {
	const char *name, *summary;
	writer_fn *write;
	bool has_stacks;
	bool has_calls;	  /* counts calls by their stacks too */
	bool has_threads; /* it keeps them apart */
	bool is_stored; /* keeps all that any other format needs, and reads no debug information */
	bool is_timeline;    /* shows the single calls of one trace */
	bool has_call_graph; /* it needs the totals of calls and the plain counts, but no stacks */
	bool skips_system;   /* by default it leaves out the distribution's binaries */
	bool is_per_binary;
	bool can_sum; /* a per-binary format that adds up the binaries that the user names */
	const char *extension; /* of a per-binary format's files in an output folder */
};

/* The default comes first, and a NULL name last. */
extern const struct format formats[];

const struct format *format_named(const char *name, GError **error);
