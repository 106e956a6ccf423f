/* Outlines a binary's code. */
#pragma once

#include "library/check/outline.h"
#include "symbolize/binary/binary.h"

/* Adds the name of each function that DWARF gives code, inlined or not. */
void survey_names(struct binary *binary, GPtrArray *names);

/* Fills in what the binary shows of the profile's functions. Fails if DWARF describes no code. */
bool survey_binary(struct outlines *outlines, struct binary *binary);
