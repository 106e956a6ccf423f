/* Plain counts: ranges and branches, from runs in any order. */
#pragma once

#include "core/base/table.h"
#include "core/profile/profile.h"
#include "decoder/graph/runs.h"

DEFINE_TABLE2(target_counts, edge_t, edge, location_t, target, uint64_t count);

struct counts {
	const struct blocks *blocks;
	GArray *edges;		      /* of uint64_t, by edge */
	struct target_counts targets; /* of open edges */
};

void counts_init(struct counts *counts, const struct blocks *blocks);
void counts_clear(struct counts *counts);

void counts_add_run(struct counts *counts, const struct run_details *run, uint64_t count);
void counts_add_block(struct counts *counts, const struct run_details *run, size_t index);
void counts_add(struct counts *sum, const struct counts *more);

/* Returns the number of instructions. */
uint64_t counts_store(const struct counts *counts, struct profile *profile);
