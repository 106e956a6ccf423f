/* How much of a profile a compiler can still use for a binary's source. */
#pragma once

#include <jansson.h>

#include "library/check/sample_file.h"
#include "symbolize/binary/binary.h"

/* Returns a new object with the keys that the manual gives for `check --json`, or NULL. */
json_t *verdict_of(const struct sample_file *file, struct binary *binary, GPtrArray *warnings,
		   GError **error);
