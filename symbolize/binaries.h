/* Finds the file behind each module of a profile, once. */
#pragma once

#include "symbolize/binary.h"

struct binaries;

/* Fails if a given file is not a readable ELF file. Copies what it needs from `search`. */
struct binaries *binaries_new(const struct binary_search *search, GError **error);
void binaries_free(struct binaries *binaries);

typedef struct binaries Binaries;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Binaries, binaries_free)

/*
 * Returns the module's file, which `binaries` owns, or NULL. A file whose build id differs from
 * the recorded one is never returned. Any thread may call this.
 */
struct binary *binaries_find(struct binaries *binaries, const struct module *module);

/* Like apk_library_at for a recorded path, but the result begins with that path. */
char *binaries_library_in_apk(const struct binaries *binaries, const char *apk, uint64_t *offset);

/* Why binaries_find returned NULL, and the remedy: a phrase to follow the module's path. */
const char *binaries_problem(struct binaries *binaries, const struct module *module);

/*
 * Whether `given[index]` is this module, a copy of it or its debug file: by build id if both have
 * one, else by file name or by what the module's file says.
 */
bool binaries_given_is(struct binaries *binaries, size_t index, const struct module *module);

/* Whether `given[index]` has the module's file name, whatever its build id. */
bool binaries_given_is_named_as(const struct binaries *binaries, size_t index,
				const struct module *module);

const struct binary *binaries_given(const struct binaries *binaries, size_t index);
