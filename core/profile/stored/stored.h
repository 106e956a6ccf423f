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

/*
 * Fills a new profile from a whole file, but for the rows that stored_read_rows still has to give.
 * After any failure the profile is fit only to be freed.
 */
struct stored_reader *stored_open(struct cursor file, struct profile *empty, GError **error);
void stored_close(struct stored_reader *reader);

typedef struct stored_reader StoredReader;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StoredReader, stored_close)

struct list;

size_t stored_rows_left(const struct stored_reader *reader, const struct list *list);

/* Appends at most `most` further rows to that list of the profile. */
bool stored_read_rows(struct stored_reader *reader, const struct list *list, size_t most,
		      GError **error);
