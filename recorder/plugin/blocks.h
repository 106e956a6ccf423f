/* Works out the event of each block when QEMU translates it, and has QEMU report it when it runs.
 */
#pragma once

#include "core/isa/isa.h"

void blocks_watch(enum isa target);

/* The program has installed a signal handler. Any thread may say so. */
void blocks_note_handler(uint64_t address);
