/* The progress bar on standard error. */
#pragma once

#include "decoder/decoder.h"

/* Has the decoder draw the bar, if standard error is a terminal. A full bar is erased. */
void progress_attach(struct decode_options *options);

/* Erases the bar, if it is there. */
void progress_hide(void);
