/* The process that runs the user's program, QEMU or perf. One at a time. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct child {
	GPid pid;
	int status; /* once it has ended, as a shell reports it */
};

/* How a child is told to stop. */
enum stopping {
	STOP_BY_SAME_SIGNAL, /* it gets ours, and SIGKILL if we are killed */
	STOP_BY_SIGTERM,     /* it survives no other, so it gets that for each we do not ignore */
};

/*
 * Runs `command` with our standard streams. From here on, signals that ask us to stop go to it, so
 * that the recording can still be finished.
 */
bool child_start(struct child *child, char **command, enum stopping stopping, GError **error);

/* Does not wait. Says yes once. */
bool child_has_ended(struct child *child);

void child_wait(struct child *child);

/* Prints it on standard output instead, quoted for a shell. */
bool print_command(char **command, GError **error);
