#include "tools/cli/terminal.h"

#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define FULL_BAR "########################################"

enum {
	BAR_WIDTH = sizeof(FULL_BAR) - 1,
	HIDDEN = -1,
};

/* There is one terminal, so there is one bar. */
static int shown_percent = HIDDEN, shown_width;

static void progress_hide(void)
{
	if (shown_percent != HIDDEN)
		fprintf(stderr, "\r%*s\r", shown_width, "");
	shown_percent = HIDDEN;
}

static void draw(G_GNUC_UNUSED void *data, uint64_t done, uint64_t total)
{
	if (done >= total) {
		progress_hide();
		return;
	}
	int percent = (int)(100.0 * (double)done / (double)total);
	if (percent == shown_percent)
		return;
	shown_percent = percent;
	shown_width = fprintf(stderr, "\rDecoding [%-*.*s] %2d%%", BAR_WIDTH,
			      percent * BAR_WIDTH / 100, FULL_BAR, percent);
}

trace2prof_progress_fn *progress_bar(void)
{
	return isatty(STDERR_FILENO) ? draw : NULL;
}

static void print(const char *kind, const char *message)
{
	progress_hide();
	g_autofree char *safe = trace2prof_printable(message);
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
