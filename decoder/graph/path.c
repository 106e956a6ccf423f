#include "decoder/graph/path.h"

#include "core/base/array.h"

struct path *path_new(void)
{
	struct path *path = g_new(struct path, 1);
	*path = (struct path){.segments = ARRAY_OF(struct segment),
			      .misses = ARRAY_OF(struct miss),
			      .ticks = ARRAY_OF(struct tick),
			      .stamps = ARRAY_OF(struct stamp)};
	return path;
}

void path_free(void *pointer)
{
	struct path *path = pointer;
	g_array_unref(path->segments);
	g_array_unref(path->misses);
	g_array_unref(path->ticks);
	g_array_unref(path->stamps);
	g_free(path->steps);
	g_clear_pointer(&path->store, run_store_unref);
	g_free(path);
}

struct miss *path_misses_in(struct path *path, uint32_t module)
{
	ARRAY_FOREACH(struct miss, miss, path->misses)
		if (miss->module == module)
			return miss;
	g_array_append_vals(path->misses, &(struct miss){.module = module}, 1);
	return &g_array_index(path->misses, struct miss, path->misses->len - 1);
}

void path_assign_ticks(struct path *path)
{
	struct tick *all = (struct tick *)path->ticks->data;
	size_t next = 0, kept = 0;
	ARRAY_FOREACH(struct segment, segment, path->segments) {
		size_t end = segment->first_step + segment->step_count, first = kept;
		for (; next < path->ticks->len && all[next].step <= end; next++) {
			size_t step = all[next].step;
			if (step <= segment->first_step)
				continue;
			struct tick tick = {step - segment->first_step, all[next].cycles};
			if (kept > first && all[kept - 1].step == tick.step)
				all[kept - 1].cycles += tick.cycles;
			else
				all[kept++] = tick;
		}
		segment->tick_count = kept - first;
		segment->ticks = segment->tick_count ? all + first : NULL;
	}
}

void path_assign_stamps(struct path *path)
{
	size_t next = 0;
	ARRAY_FOREACH(struct segment, segment, path->segments) {
		if (segment->stamp_count)
			segment->stamps = &g_array_index(path->stamps, struct stamp, next);
		next += segment->stamp_count;
	}
}

/* An error nearly always shows within these, and they are few beside the trace up to the next sync
 * point. */
enum {
	SUSPECT_BLOCKS = 256
};

/* The first `steps` of a segment, of which the last is cut to `blocks`. */
struct prefix {
	size_t steps, blocks;
};

/* It counts blocks, since the engines group them into different steps. The last edge is not open.
 */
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
	/* A bad packet is too weak a reason to drop a whole segment. */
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
