/* Plain counts: ranges and branches, from paths in any order. One per worker. */
#pragma once

#include "core/base/table.h"
#include "core/profile/profile.h"
#include "decoder/flow/path.h"

struct counts {
	/* Each run with the run after it: one look-up counts both the run and its exit. */
	struct table pairs;
	struct table runs, blocks;
	struct table exits; /* by source, and a target that only the trace knew */
};

void counts_init(struct counts *counts);
void counts_clear(struct counts *counts);
void counts_add(struct counts *counts, const struct path *path);

/* Once, after the last path: the costly half of counts_store, which needs no lock. */
void counts_expand(struct counts *counts);

void counts_store(struct counts *counts, struct profile *profile);
