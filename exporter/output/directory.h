/* A folder with one profile for each binary. */
#pragma once

#include "exporter/export.h"

/*
 * Writes a profile of each of the input's modules into `options->output_dir`, which it creates. A
 * binary that can have none gives a warning, and it is an error if none can.
 */
bool directory_write(const struct export_options *options, const struct writer_input *input,
		     GError **error);

/* Creates that folder ahead of the profiles, if there is one and `path` lies in it. */
bool directory_create_for(const struct export_options *options, const char *path, GError **error);
