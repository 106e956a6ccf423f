/* From samples by virtual address to a profile's counts. For one thread at a time. */
#pragma once

#include "decoder/options/options.h"
#include "decoder/samples/raw_sample.h"

/* What all samples of one input have in common. */
struct sampling {
	const char *event;	/* as perf names it */
	bool has_branch_stacks; /* neighbouring branches bound code that ran straight through */
};

struct tally;

/*
 * With `options->stacks`, each sample counts at its address under its callers. With
 * `options->flat`, branch stacks give ranges and branches, and other samples count at their
 * address. `summary` is NULL, or gets the samples of each CPU or thread.
 */
struct tally *tally_new(struct sampling sampling, const struct machine *machine,
			const struct decode_options *options, struct profile *profile,
			struct summary *summary);

/* A sample with its time, spaces and task, even if no record announced that. The pid may be -1. */
struct raw_sample tally_sample_of(struct tally *tally, struct sample_id who);

/* Skips what lies outside `options->scope`. */
void tally_add(struct tally *tally, const struct raw_sample *sample);

/* Stores the counts in the profile, and frees the tally. */
void tally_finish(struct tally *tally);
