/*
 * A sample of stacks has each function's inclusive share right only on average. The true shares are
 * known, so its weights are adjusted until none is far off, as surveys are raked to a census.
 */
#pragma once

#include "exporter/stacks/strata.h"

DEFINE_TABLE2(function_set, const struct function *, function, bool, is_inlined);

struct calibration {
	struct stacks *stacks;
	struct function_set keys; /* a key is the number of an entry */
	GArray *lists;		  /* of keys, as a keys_fn gives them */
	GArray *by_place;	  /* the start of its list plus 1, or 0 */
	GArray *targets;	  /* of double, by key */
	double total;
};

/*
 * The samples with these weights give the true shares. If they are estimates themselves, the
 * profile's totals overrule them.
 */
void calibration_init(struct calibration *calibration, struct stacks *stacks, const double *weights,
		      const struct profile *estimated);
void calibration_clear(struct calibration *calibration);

/* For the stacks' samples as they now are. Returns the largest error that is left, as a share. */
double calibration_adjust(struct calibration *calibration, struct strata *strata, double *weights,
			  double tolerance);
