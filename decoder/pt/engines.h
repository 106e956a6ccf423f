/* The two engines, as struct source describes them. */
#pragma once

#include "decoder/pt/session.h"

/* native.c, for x86-64 code. */
const char *pt_native_decode(const struct source *source, const struct chunk *chunk,
			     struct walk *walk);

/* reference.c, in which libipt decodes. It fails only in a build without libipt. */
bool pt_reference_decode(const struct source *source, void *state, const struct chunk *chunk,
			 struct walk *walk, GError **error);
