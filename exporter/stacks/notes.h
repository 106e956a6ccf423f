/* Tells the reader of a profile what its stacks leave out. */
#pragma once

#include "exporter/stacks/stacks.h"

/* Says what was pruned, or returns NULL if nothing was. The caller frees the text. */
char *stacks_describe_pruning(const struct stacks *stacks);

/* Returns a sentence for each way in which the stacks are simpler than those that ran. */
GStrv stacks_notes(const struct stacks *stacks, const struct profile *profile);
