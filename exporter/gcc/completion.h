/* Prepares a finished profile for a build in which GCC inlines and optimizes differently. */
#pragma once

#include "exporter/autofdo/sample_profile.h"

/*
 * Gives each function that ran only inlined the sum of its copies, unless its name is in the set
 * `shared`. GCC inlines from the leaves up, and only what the function's own record has inlined.
 */
void complete_inlined_functions(struct sample_profile *samples, GHashTable *shared);

/* A call that was not inlined, of a function in the same unit. */
struct direct_call {
	struct sample_function *caller;
	struct sample_site site;
	const char *callee;
	uint64_t count, bytes; /* the callee's size */
};

/*
 * GCC inlines whatever the profile shows as inlined, so this shows it the calls that run most for
 * their size, until the code that ran would grow by a set share. It reorders `calls`.
 */
void inline_hot_calls(struct sample_profile *samples, GArray *calls, uint64_t running_bytes);

/* What is inlined in a function comes along wherever that is inlined, and needs counts there. */
void complete_inlined_copies(struct sample_profile *samples);

/* Removes the lines whose count is mostly uncertain, so that GCC infers their blocks. */
void drop_uncertain_lines(struct sample_profile *samples);

/* Before layout 3, GCC takes every count above 1 for hot. This lowers the rare ones to 1. */
void cool_rare_lines(struct sample_profile *samples);
