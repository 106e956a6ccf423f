/*
 * A binary's functions under the stacks that a compiler can use. It inlines along a chain of calls
 * within the binary, tail calls included, and only where calls are frequent. So a chain starts
 * afresh after another binary, a gap in the trace, a signal or a rare call.
 */
#pragma once

#include "exporter/llvm/builder.h"

/* One function, running under one of the profile's contexts. */
struct activation {
	const char *name;	   /* canonical */
	struct activation *caller; /* NULL where a chain starts */
	location_t site;	   /* of the call or jump in `caller` */
	uint64_t entries;

	struct sample_function *samples; /* for the user of this file to set */

	bool is_ordered, is_below_rare;
	uint64_t chain; /* equal for equal chains of sites that lead to one function */
};

DEFINE_TABLE2(activation_table, const char *, name, uint32_t, context,
	      struct activation *activation);

struct activations {
	GPtrArray *all; /* of struct activation, each after its caller */
	struct activation_table by_context;
	struct llvm_builder *builder;
};

void activations_init(struct activations *activations, struct llvm_builder *builder);
void activations_clear(struct activations *activations);

/* For an end of one of the profile's calls, or a range's start. NULL outside the binary's DWARF. */
struct activation *activations_at(struct activations *activations, uint32_t context,
				  location_t location);
