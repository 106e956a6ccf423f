/*
 * Opens the files that a recording or a user names, which may be anything. A failure's message
 * begins with the path and gives no remedy.
 *
 * The zip directory of an APK is read by hand: a mapping gives only an offset in the archive, and
 * libzip does not tell where a member lies.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* Also takes a library that Android maps out of an APK, as "base.apk!/lib/arm64-v8a/libgame.so". */
bool open_regular_file(const char *path, int *fd, GError **error);

/*
 * Finds the library that holds a byte of an archive, and makes `offset` relative to it. Returns
 * "!/" and its name, which the caller frees, or NULL.
 */
char *apk_library_at(const char *path, uint64_t *offset);

static inline bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Whether both show one file, with no write in between. */
bool is_same_version(const struct stat *a, const struct stat *b);

/* Returns the bytes of a regular file. */
GBytes *read_bytes(const char *path, GError **error);

/* Returns the lines of a regular file, as text_lines does. */
GStrv read_lines(const char *path, GError **error);
