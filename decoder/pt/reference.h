/* The reference engine: libipt decodes, and its instructions drive the walk. */
#pragma once

#include "decoder/pt/session.h"

/* Begins the walk and drives it. It fails only in a build without libipt. */
bool pt_reference_decode(const struct chunk *chunk, struct walk *walk, GError **error);
