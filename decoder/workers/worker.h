/* One core's share of decoding: turns chunks into paths, and keeps their plain counts. */
#pragma once

#include "decoder/graph/counts.h"
#include "decoder/graph/sink.h"
#include "decoder/options/options.h"
#include "decoder/workers/source.h"

/* What all workers of one recording share. */
struct job {
	struct source *source;
	const struct sink *sink; /* or NULL, and then the workers count */
	const struct machine *machine;
	const struct decode_options *options;
	struct blocks *blocks;
};

struct worker *worker_new(const struct job *job);

/* The path has steps only if there is a sink. NULL on failure. */
struct path *worker_decode(struct worker *worker, const struct chunk *chunk, GError **error);

/* Frees the worker, and returns its counts for the caller to clear and free. */
struct counts *worker_finish(struct worker *worker);
