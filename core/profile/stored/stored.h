/* The stored form of a profile, which proto/counts.proto defines. */
#pragma once

#include "core/base/cursor.h"
#include "core/profile/profile.h"

/* The field `magic`, with its tag and length. */
#define STORED_MAGIC "\x0a\x11trace2prof counts"

enum {
	STORED_VERSION = 2
};

/* Appends the whole file. The profile is canonical, and has counts both with and without stacks. */
bool stored_write(const struct profile *profile, GString *out, GError **error);

/* Fills a new profile from a whole file. On failure the profile is fit only to be freed. */
bool stored_read(struct cursor file, struct profile *empty, GError **error);
