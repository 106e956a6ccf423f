/* What the kernel would load for an exec, and whether QEMU can stand in for it. */
#pragma once

#include "recorder/command/architecture.h"
#include "recorder/exec/call.h"

/* An ELF program. For a script, it is the interpreter. */
struct executable {
	char *path;	 /* absolute, and good in any process */
	GStrv arguments; /* with those that #! lines add */
	char *name;	 /* that the kernel gives the process */
	int unlinked;	 /* if it has no name left, the descriptor that `path` leads to; else 0 */

	/* These are set by executable_check. */
	const struct architecture *architecture;
	const char *sysroot;
};

/*
 * Fails if the exec of thread `tid` would. `caller` is the path of the program that the thread runs
 * under QEMU, or NULL. `executable` starts zeroed, and has to be cleared even on failure.
 */
bool executable_find(struct executable *executable, const struct exec_call *call, pid_t tid,
		     const char *caller, GError **error);

/* By set-uid, set-gid or file capabilities. */
bool executable_gains_privileges(const struct executable *executable);

/* `sysroot` is borrowed, and is NULL for the architecture's default. */
bool executable_check(struct executable *executable, const char *sysroot, GError **error);

void executable_clear(struct executable *executable);

typedef struct executable Executable;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Executable, executable_clear)
