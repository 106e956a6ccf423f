/* Decodes a source on several cores, with a result that does not depend on how many. */
#pragma once

#include "decoder/graph/sink.h"
#include "decoder/options/options.h"
#include "decoder/workers/source.h"

/* Takes the sink. Without one, the profile gets plain counts. */
bool workers_decode(struct source *source, struct sink *sink, const struct machine *machine,
		    const struct decode_options *options, struct profile *profile,
		    struct summary *summary, GError **error);

/* The same in steps, for trace that comes in parts. The machine may grow between two of them. */
struct worker_pool *workers_new(struct sink *sink, const struct machine *machine,
				const struct decode_options *options, struct profile *profile,
				struct summary *summary);
bool workers_read(struct worker_pool *pool, struct source *source, GError **error);
void workers_finish(struct worker_pool *pool);
