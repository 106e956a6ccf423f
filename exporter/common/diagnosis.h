/* Says what a binary's debug information lacked, since compilers take a poor profile in silence. */
#pragma once

#include "exporter/common/writer.h"

enum {
	NOTABLE_PERCENT = 1, /* a binary with less is not worth a search for its files */
};

/* The linker and the C library add these to every binary, and no flag gives them lines. */
bool is_start_up_or_stub(const char *name);

/*
 * For a writer of one binary's source lines, once it has found the binary and built its profile. If
 * that is empty, fails with the cause and the remedy. Otherwise warns if part had to be left out.
 */
bool diagnose_source_profile(const struct writer_input *input, bool is_empty, GError **error);

/* For a writer of all modules: warns of programs that lack lines. Libraries commonly do. */
void diagnose_programs(const struct writer_input *input);

/* For a writer of call stacks: warns of binaries that have counts and were not found. */
void diagnose_missing_binaries(const struct writer_input *input);

/* Roughly: the last instruction counts as one of average size. */
static inline double bytes_run(const struct range_count *range)
{
	return (double)range->count * (double)(range->last - range->first + 4);
}

/* Returns a new array of double: how much ran in each module, in bytes of code or in events. */
GArray *module_weights(const struct profile *profile);

/* Samples weigh as many events as they stand for. */
static inline uint64_t sample_cost(const struct sample_count *sample)
{
	return sample->period ?: sample->count;
}
