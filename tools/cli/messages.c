#include "tools/cli/messages.h"

#include <glib.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/printable.h"
#include "tools/cli/progress.h"

static void print(const char *kind, const char *message)
{
	progress_hide();
	g_autofree char *safe = printable_message(message);
	fprintf(stderr, "trace2prof: %s%s\n", kind, safe);
}

void print_note(const char *message)
{
	print("", message);
}

void print_warning(const char *message)
{
	print("warning: ", message);
}

int print_failure(const char *message, bool is_usage)
{
	print_note(message);
	if (!is_usage)
		return EXIT_FAILURE;
	fprintf(stderr, "See `%s --help`.\n", g_get_prgname());
	return EXIT_USAGE;
}
