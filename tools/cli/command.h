/* The subcommands, and what those that read inputs share. */
#pragma once

#include "library/trace2prof.h"

#include <glib.h>

/* Each takes its own name as argv[0], and returns the exit status. */
int branches_main(int argc, char **argv);
int calls_main(int argc, char **argv);
int check_main(int argc, char **argv);
int diff_main(int argc, char **argv);
int export_main(int argc, char **argv);
int inject_main(int argc, char **argv);
int record_main(int argc, char **argv);
int report_main(int argc, char **argv);

struct command {
	const char *usage, *summary;
	const char *description; /* follows the options; or NULL */
	bool has_one_input;	 /* so --weight, which the library then refuses, is not listed */
	bool takes_excerpt;	 /* --within, --call and --time */
	const GOptionEntry *entries; /* its own options */
	enum trace2prof_status (*call)(struct trace2prof_session *session,
				       struct trace2prof_input *input, void *data);
	void *data;
};

/*
 * Parses the command's options and those that say how to read inputs, calls the library, which
 * checks their values, and prints its messages. Frees the values, and returns the exit status.
 * `input` is NULL for a command that reads no recordings. Option callbacks are given `data`.
 */
int command_run(const struct command *command, struct trace2prof_input *input, char **argv);
