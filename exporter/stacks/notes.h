/* What a reader of call stacks has to be told about them, as a file outlives its warnings. */
#pragma once

#include "exporter/common/writer.h"
#include "exporter/stacks/stacks.h"

/* Returns sentences on how the stacks were made, and warns of those that the terminal needs too. */
GStrv stacks_notes(const struct stacks *stacks, const struct writer_input *input);

/* Returns sentences on what the profile lacks: by selection, by loss or for want of binaries. */
GStrv stacks_omissions(const struct writer_input *input);
