/* Takes structs from callers that were built with an older or a newer public header. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/*
 * Copies what `given`, which starts with its size, shares with `zeroed`. Fails if it has more, and
 * that is not zero. Padding could hold anything, so these structs must never have any.
 */
bool sized_copy(void *zeroed, size_t size, const void *given, const char *name, GError **error);
