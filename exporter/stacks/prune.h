/* Keeps a large profile quick to write and to open, by giving up its most negligible detail. */
#pragma once

#include "exporter/stacks/summer.h"

enum {
	WEIGHT_BITS = 64
};

/* Starts with all but the first two fields at 0. */
struct pruner {
	struct stacks *stacks;
	size_t budget;
	size_t seen;
	size_t with_bits[WEIGHT_BITS + 1]; /* the samples seen, by the length of their weight */
	unsigned light_bits;		   /* samples of no longer weights are light */
	size_t light;			   /* how many those are */
};

/*
 * Ends the summer's current caller. Of its samples, those that are already certain to lose
 * their lines do so now, so that they are never all held.
 */
void pruner_end_caller(struct pruner *pruner, struct summer *summer);

/* Does the rest, and fills in the stacks' `pruning`. */
void pruner_finish(struct pruner *pruner, struct summer *summer);
