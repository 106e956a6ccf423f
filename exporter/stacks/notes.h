/* What a reader of call stacks has to be told about them. */
#pragma once

#include "exporter/stacks/stacks.h"

/* Returns sentences for the file, and adds a warning for those that the terminal needs too. */
GStrv stacks_notes(const struct stacks *stacks, const struct profile *profile, GPtrArray *warnings);
