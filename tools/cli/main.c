/* The trace2prof command: picks a subcommand. */
#include <glib.h>
#include <stdio.h>
#include <string.h>

#include "tools/record/record.h"

static const struct command {
	const char *name, *summary;
	int (*run)(int argc, char **argv);
} commands[] = {
	{"record", "record a program's branch trace", record_main},
};

int main(int argc, char **argv)
{
	for (size_t i = 0; argc > 1 && i < G_N_ELEMENTS(commands); i++)
		if (!strcmp(argv[1], commands[i].name))
			return commands[i].run(argc - 1, argv + 1);

	fputs("Usage: trace2prof COMMAND [--help] ...\n", stderr);
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		fprintf(stderr, "  %-8s %s\n", commands[i].name, commands[i].summary);
	return 2;
}
