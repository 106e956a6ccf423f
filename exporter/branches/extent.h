/* A mapping as the readers of perf's records expect it. */
#pragma once

#include "decoder/machine/space.h"
#include "symbolize/binaries.h"

struct extent extent_for_readers(struct binaries *binaries, const struct mapping *mapping);
