/* Keeps the names of code that has no lasting file, for counts that leave the machine. */
#pragma once

#include "core/profile/profile.h"
#include "symbolize/binaries.h"

/* Adds to the kernel's and JIT compilers' modules the names of their functions that ran. */
void generated_code_name(struct profile *profile, struct binaries *binaries);
