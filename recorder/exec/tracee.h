/* Changes the exec that a native thread is making, with ptrace. Failures set errno. */
#pragma once

#include "recorder/exec/call.h"

/* The thread will stop as it leaves the system call in which it waits. */
bool tracee_seize(pid_t tid);

/* Once it repeats its exec, has it make `call`, or on failure its own. Then lets go of it. */
bool tracee_replace_exec(pid_t tid, const struct exec_call *call);
