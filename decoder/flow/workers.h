/* Decodes a source on several cores, with a result that does not depend on how many. */
#pragma once

#include "decoder/decoder.h"
#include "decoder/flow/source.h"

bool workers_decode(struct source *source, const struct machine *machine,
		    const struct decode_options *options, struct profile *profile, GError **error);
