/* A call of execve or execveat that a process is about to make. The plugin uses this too. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum {
	/* Linux takes no more arguments and environment than 6 MiB. */
	MAX_EXEC_BYTES = 6 << 20,
};

/* The supervisor lets an exec pass that has this as its sixth argument, which Linux ignores. */
#define EXEC_IS_SETTLED 0x7432706cL

struct exec_call {
	char *path; /* for execveat, it begins with /dev/fd/N, as a script would see it */
	GStrv arguments, environment;
};

void exec_call_clear(struct exec_call *call);

typedef struct exec_call ExecCall;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ExecCall, exec_call_clear)

/* The thread that makes the call. */
struct exec_caller {
	pid_t tid;
	uint64_t context; /* see process_context */
	int board_id;	  /* of the program that it runs under QEMU, or -1 */
};

/*
 * Reads the call with these registers from a thread, which keeps its addresses at `base` more.
 * Sets errno on failure. `call` starts zeroed, and has to be cleared even then.
 */
bool exec_call_read(struct exec_call *call, pid_t tid, uint64_t base, bool is_execveat,
		    const uint64_t registers[5]);

/* Makes the call, unseen by the supervisor. It returns only on failure. */
void exec_call_make(const struct exec_call *call);

/*
 * A hash of the user, root and namespaces of the process whose folder in /proc is given. Only
 * processes that agree in these can share memory, paths and pids.
 */
uint64_t process_context(const char *folder);
