/* The command line of a command that reads inputs. */
#pragma once

#include "library/trace2prof.h"

#include <glib.h>

struct arguments {
	struct trace2prof_input input;
	GArray *entries; /* the command's own and the shared ones */
};

struct help {
	const char *usage, *summary;
	const char *description; /* follows the options; or NULL */
	bool has_one_input;	 /* so --weight, which the library then refuses, is not listed */
};

/*
 * Parses the command's `entries` and the options that say how to read inputs, whose values the
 * library checks. On failure it has told the user, and the status is EXIT_USAGE.
 */
bool arguments_parse(struct arguments *zeroed, const struct help *help, const GOptionEntry *entries,
		     char **argv);

/* Frees the values of the command's entries too, so their variables must still be there. */
void arguments_clear(struct arguments *arguments);
