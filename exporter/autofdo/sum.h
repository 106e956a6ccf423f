/* One sample profile for several binaries, which is what a static library in all of them needs. */
#pragma once

#include "exporter/autofdo/sample_profile.h"
#include "exporter/common/writer.h"

/* Returns the sorted profile of the input's one module, or fails. */
typedef struct sample_profile *samples_fn(const struct writer_input *input, void *data,
					  GError **error);

/*
 * Returns the sorted sum, by function name, of the profiles of the input's modules. One that can
 * have no profile is left out with a warning, unless none can.
 */
struct sample_profile *sum_of_binaries(const struct writer_input *input, samples_fn *samples_of,
				       void *data, GError **error);
