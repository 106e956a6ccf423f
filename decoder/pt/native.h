/* Our own engine, for x86-64 code under Intel PT. */
#pragma once

#include "decoder/pt/session.h"

/* Begins the walk and drives it. Returns NULL, or what it met and cannot take. */
const char *pt_native_decode(const struct chunk *chunk, struct walk *walk);
