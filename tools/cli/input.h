/* The arguments that name inputs and say how to read them, which most commands share. */
#pragma once

#include "exporter/input.h"
#include "exporter/inputs/list.h"

struct input_arguments {
	struct input_options options; /* the result, which borrows from the rest */

	struct input_list list;
	char **paths, **weights, **binaries, **debug_dirs;
	char *symfs, *decoder, *pids, *tids, *names, *cpus, *event;
	char *vmlinux, *kallsyms;
	int workers;
	gboolean timeless;
};

/* Adds these arguments to those of a command, and parses them all. */
bool input_arguments_parse(struct input_arguments *zeroed, GOptionContext *context, char **argv,
			   GError **error);
void input_arguments_clear(struct input_arguments *arguments);
