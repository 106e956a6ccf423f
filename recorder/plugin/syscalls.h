/* Reports the system calls that matter to a trace: those about tasks, signals and code. */
#pragma once

#include "core/isa/isa.h"
#include "recorder/plugin/qemu_api.h"

void syscalls_watch(enum isa isa);
