/* An export: its checked options, and the steps from inputs to written files. */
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
	size_t max_calls;	/* the budget of a timeline */
	unsigned gcc_version;	/* as in struct writer_input */
};

/* On failure each output file is whole or untouched. Warnings are added in either case. */
bool export_run(const struct export_options *options, GPtrArray *warnings, GError **error);

/* Returns the `modules` of struct writer_input. */
GPtrArray *select_modules(const struct profile *profile, struct binaries *binaries,
			  const struct export_options *options, GPtrArray *warnings,
			  GError **error);

/*
 * Warns if most of what ran lies outside `selected`, and of counts that belong to other builds of
 * those. The latter fail a strict export.
 */
bool coverage_check(const struct profile *profile, struct binaries *binaries,
		    const GPtrArray *selected, const struct export_options *options,
		    GPtrArray *warnings, GError **error);

/*
 * Writes a profile of each of the input's modules into `options->output_dir`, which it creates. A
 * binary that can have none gives a warning, and it is an error if none can.
 */
bool directory_write(const struct export_options *options, const struct writer_input *input,
		     GError **error);

/* Fails if there is such a folder to write, and it could not be. Creates nothing. */
bool directory_check(const struct export_options *options, GError **error);

/* Whether there is one, and `path`, which may be NULL, lies in it. */
bool directory_holds(const struct export_options *options, const char *path);

/* Creates that folder ahead of the profiles, if there is one and `path` lies in it. */
bool directory_create_for(const struct export_options *options, const char *path, GError **error);

/* Fails if the depfile cannot name the output, or would overwrite another file of the export. */
bool depfile_check(const struct export_options *options, GError **error);

/* Writes `options->depfile`, if there is one, even if it is unchanged. */
bool depfile_write(const struct export_options *options, const struct writer_input *input,
		   GError **error);
