/*
 * Libraries that Android maps straight out of an app's APK, a zip file that stores them as they
 * are. One is named like "base.apk!/lib/arm64-v8a/libgame.so". A mapping gives only an offset
 * in the archive, and libzip does not tell where a member lies, so the directory is read here.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Whether `path` names a member of an archive that exists. */
bool apk_is_member(const char *path);

/* Opens a copy of such a member. The message begins with a path and gives no remedy. */
bool apk_open_member(const char *path, int *fd, GError **error);

/*
 * Finds the library that holds a byte of an archive, and makes `offset` relative to it. Returns
 * "!/" and its name, which the caller frees, or NULL.
 */
char *apk_library_at(const char *path, uint64_t *offset);
