/* Records a command or running processes: on this machine's CPU with perf, or under QEMU. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Each field takes what the option of `trace2prof record` beside it takes, or NULL. */
struct record_options {
	char **command;
	char *output;	/* --output */
	char *source;	/* --source */
	char *sysroot;	/* --sysroot */
	char *strobe;	/* --strobe */
	char *buffers;	/* --mmap-pages */
	char *pids;	/* --pid */
	char *duration; /* --duration */
	char **only;	/* --only */
	gboolean emulate, dry_run, snapshot;
	void (*tell)(const char *note); /* how it will record, before the program starts */

	/*
	 * If set, no recording is written, and `output` is only checked, as a place for counts.
	 * This is given the recording in parts instead, as trace2prof.h describes them. It closes
	 * each.
	 */
	void (*take_part)(void *data, int descriptor);
	void *part_data;
};

/* Sets `status` to the command's exit status. Warnings are added whether or not it succeeds. */
bool record(const struct record_options *options, int *status, GPtrArray *warnings, GError **error);

/* Whether the options were wrong. */
bool record_error_is_usage(const GError *error);
