/* Turns one binary's ranges and branches into a sample profile, by the rules of llvm-profgen. */
#pragma once

#include "exporter/autofdo/sample_profile.h"
#include "exporter/common/writer.h"

/* Returns a sorted profile of the input's modules. Fails rather than return an empty one. */
struct sample_profile *llvm_samples_build(const struct writer_input *input, GError **error);

/*
 * Returns a new array of the struct sample_function that a file lists by themselves: those of the
 * top level, or every context, each before its callees.
 */
GPtrArray *llvm_samples_entries(const struct sample_profile *samples);
