/* The process that runs the user's program, QEMU or perf. One at a time. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct child {
	GPid pid;
	int status; /* once it has ended, as a shell reports it */
};

enum {
	EXIT_NOT_RUN = 127,
};

/*
 * Runs perf's `command` with our standard streams. From here on, signals that ask us to stop go to
 * it, so that the recording can still be finished. It gets them as SIGTERM, as it survives no
 * other.
 */
bool child_start(struct child *child, char **command, GError **error);

/*
 * Likewise, but the new process calls `exec`, which does not return. It gets our signals as they
 * are, and SIGKILL if we are killed.
 */
bool child_start_by(struct child *child, void (*exec)(void *data), void *data, GError **error);

/* Does not wait. Says yes once. */
bool child_has_ended(struct child *child);

void child_wait(struct child *child);

/* Prints it on standard output instead, quoted for a shell. */
bool print_command(char **command, GError **error);
