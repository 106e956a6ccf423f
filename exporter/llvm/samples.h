/* Turns one binary's ranges and branches into a sample profile, by the rules of llvm-profgen. */
#pragma once

#include "exporter/sample_profile.h"
#include "exporter/writer.h"

/* Returns a sorted profile of the input's one module. Fails rather than return an empty one. */
struct sample_profile *llvm_samples_build(const struct writer_input *input, GError **error);
