#include "decoder/graph/path.h"

#include "core/base/array.h"

struct path *path_new(void)
{
	struct path *path = g_new(struct path, 1);
	*path = (struct path){.segments = ARRAY_OF(struct segment),
			      .misses = ARRAY_OF(struct miss),
			      .ticks = ARRAY_OF(struct tick)};
	return path;
}

void path_free(void *pointer)
{
	struct path *path = pointer;
	g_array_unref(path->segments);
	g_array_unref(path->misses);
	g_array_unref(path->ticks);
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
