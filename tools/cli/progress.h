/* The progress bar on standard error. */
#pragma once

#include "library/trace2prof.h"

/* What draws the bar, or NULL if standard error is no terminal. A full bar is erased. */
trace2prof_progress_fn *progress_bar(void);

/* Erases the bar, if it is there. */
void progress_hide(void);
