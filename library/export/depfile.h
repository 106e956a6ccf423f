/* Tells Make and Ninja which files an export read. */
#pragma once

#include "library/export/options.h"

/* Fails if the depfile cannot name the output, or would overwrite another file of the export. */
bool depfile_check(const struct export_options *options, GError **error);

/* Writes `options->depfile`, if there is one, even if it is unchanged. */
bool depfile_write(const struct export_options *options, const struct writer_input *input,
		   GError **error);
