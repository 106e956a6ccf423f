/* One core's share of decoding: turns pieces into paths, and keeps their plain counts. */
#pragma once

#include "decoder/decoder.h"
#include "decoder/flow/sink.h"
#include "decoder/flow/source.h"

/* What all workers of one recording share. */
struct job {
	struct source *source;
	const struct sink *sink; /* or NULL */
	bool counts;		 /* plain counts are wanted */
	const struct machine *machine;
	const struct decode_options *options;
	struct runs *runs;
	struct passages *passages; /* if the sink takes them */
};

struct worker *worker_new(const struct job *job);

/* The path has steps only if there is a sink. NULL on failure. */
struct path *worker_decode(struct worker *worker, const struct piece *piece, GError **error);

/* After the last piece: the costly part of finishing, which touches nothing shared. */
void worker_wind_down(struct worker *worker);

/* Stores the counts and frees the worker. Returns the number of instructions that they hold. */
uint64_t worker_finish(struct worker *worker, struct profile *profile);
