/* A folder with one profile for each binary. */
#pragma once

#include "library/export/options.h"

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
