/* The options that leave out part of a recording, in words that a profile can keep. */
#pragma once

#include "decoder/decoder.h"

/* Returns a new string such as "--pid 7 --cpu 0-3", which is empty if nothing is left out. */
char *narrowing_text(const struct decode_options *options);
