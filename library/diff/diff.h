/* What changed between two runs. docs/commands.md describes the keys. */
#pragma once

#include "core/profile/profile.h"
#include "symbolize/binaries.h"

#include <jansson.h>

/* One of the two. They can be of different builds, so each has its own binaries. */
struct diff_side {
	const char *path;
	struct profile *profile;
	struct binaries *binaries;
};

/* Fails if they count different things. */
json_t *diff_make(const struct diff_side *old, const struct diff_side *new, GError **error);

/* Appends the same for people. */
void diff_write_text(const json_t *diff, GString *out);
