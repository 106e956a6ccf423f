/* Which instructions can stop a thread in the middle of a block. */
#pragma once

#include "core/isa/isa.h"

/*
 * False only for common instructions that use nothing but registers. An undefined instruction needs
 * no answer, since it ends its block. `bytes` holds 16, with zeros after the instruction.
 */
bool instruction_can_fault(enum isa isa, const uint8_t *bytes);
