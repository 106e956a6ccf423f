/* Where the decoder, which knows no ELF, meets the binaries. */
#pragma once

#include "decoder/machine/code.h"
#include "symbolize/binaries.h"

struct code_provider code_from_binaries(struct binaries *binaries);
