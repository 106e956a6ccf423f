/*
 * Holds each exec of programs that run natively, with a seccomp filter that notifies us. No other
 * system call stops, and a process is traced only for the moment in which its call is replaced.
 */
#pragma once

#include "recorder/command/child.h"
#include "recorder/exec/call.h"

struct supervisor {
	int listener;
	/* The call that is being held. */
	uint64_t id;
	pid_t tid;
};

/* Starts `child` with `call`. We adopt its orphans, as Yama lets only ancestors trace. */
struct supervisor *supervisor_start(struct child *child, const struct exec_call *call,
				    GError **error);

/* A process of ours stays for as long as any that has the filter, whose execs would else fail. */
void supervisor_free(struct supervisor *supervisor);

typedef struct supervisor Supervisor;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Supervisor, supervisor_free)

/*
 * Waits that long for a call, which then needs an answer. `call` starts zeroed. It has no
 * environment if it could not be read, and errno then says why.
 */
bool supervisor_receive(struct supervisor *supervisor, unsigned microseconds,
			struct exec_caller *caller, struct exec_call *call);

/* The answers. If the call cannot be replaced, it goes ahead, and errno says why. */
void supervisor_allow(const struct supervisor *supervisor);
bool supervisor_replace(const struct supervisor *supervisor, const struct exec_call *call);
