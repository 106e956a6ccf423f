/*
 * Names for the functions of one profile. Each is as short as it can be and still differ from the
 * others, which takes template arguments, parameters, a binary, a source file or an offset.
 */
#pragma once

#include "exporter/stacks/places.h"

struct naming;

/* A format that shows each function's binary needs none in its names. */
struct naming *naming_new(struct places *places, bool shows_binaries);
void naming_free(struct naming *naming);

typedef struct naming Naming;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Naming, naming_free)

/* Valid UTF-8, for a function of one of the places that there were. It lasts as `naming` does. */
const char *naming_get(const struct naming *naming, const struct function *function);
