#include "tools/cli/progress.h"

#include <glib.h>
#include <stdio.h>
#include <unistd.h>

#define FULL_BAR "########################################"

enum {
	BAR_WIDTH = sizeof(FULL_BAR) - 1,
	HIDDEN = -1,
};

/* There is one terminal, so there is one bar. */
static int shown_percent = HIDDEN, shown_width;

void progress_hide(void)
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
