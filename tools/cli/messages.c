#include "tools/cli/messages.h"

#include <glib.h>
#include <stdio.h>
#include <stdlib.h>

#include "tools/cli/progress.h"

void print_warning(const char *message)
{
	progress_hide();
	fprintf(stderr, "trace2prof: warning: %s\n", message);
}

int print_failure(const char *message, bool is_usage)
{
	progress_hide();
	fprintf(stderr, "trace2prof: %s\n", message);
	if (!is_usage)
		return EXIT_FAILURE;
	fprintf(stderr, "See `%s --help`.\n", g_get_prgname());
	return EXIT_USAGE;
}
