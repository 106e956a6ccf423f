/* Works out the branches and kernel entries between the blocks that QEMU executes. */
#pragma once

#include "tools/record/emulator.h"
#include "tools/record/tracer.h"

/* Records until the program ends. Returns how its last block ended. */
enum ending follow_thread(struct emulator *emulator, struct tracer *tracer);
