#include "decoder/graph/doubt.h"

#include "core/base/array.h"

/* A wrong turn nearly always shows sooner, and this is little beside the wait for the next sync. */
enum {
	SUSPECT_BLOCKS = 256
};

/* The first `steps` of a segment, of which the last is cut to `blocks`. */
struct prefix {
	size_t steps, blocks;
};

/* Counts blocks, since engines join them into different steps. It ends on no open branch. */
static struct prefix trusted_prefix(struct run *const *steps, size_t count,
				    const struct blocks *graph)
{
	for (size_t seen = 0; count; count--) {
		const struct run_details *run = steps[count - 1]->details;
		for (size_t blocks = run->edge_count; blocks; blocks--) {
			edge_t edge = run->edges[blocks - 1];
			if (seen++ >= SUSPECT_BLOCKS && !edge_is_open(edge, block_of(graph, edge)))
				return (struct prefix){count, blocks};
		}
	}
	return (struct prefix){0};
}

static void shorten(struct segment *segment, struct run **steps, struct runs *runs)
{
	struct prefix kept = trusted_prefix(steps, segment->step_count, runs->blocks);
	/* A malformed packet says too little against the way there to cost all of it. */
	if (!kept.steps && segment->error == DECODE_BAD_PACKET)
		return;
	if (kept.steps)
		steps[kept.steps - 1] = runs_prefix(runs, steps[kept.steps - 1], kept.blocks);
	segment->step_count = kept.steps;
	segment->stop_address = 0;
	segment->end = NOWHERE;
	while (segment->tick_count && segment->ticks[segment->tick_count - 1].step >= kept.steps)
		segment->tick_count--;
}

static uint32_t last_module(const struct segment *segment, struct run *const *steps)
{
	return location_module(
		steps[segment->first_step + segment->step_count - 1]->details->start);
}

void path_trim_before_errors(struct path *path, struct run **steps, struct runs *runs)
{
	size_t kept = 0;
	ARRAY_FOREACH(struct segment, segment, path->segments) {
		if (segment->error == DECODE_MISMATCH)
			path_misses_in(path, last_module(segment, steps))->mismatches++;
		if (segment->error)
			shorten(segment, steps + segment->first_step, runs);
		if (segment->step_count || !segment->error)
			g_array_index(path->segments, struct segment, kept++) = *segment;
	}
	g_array_set_size(path->segments, kept);
}
