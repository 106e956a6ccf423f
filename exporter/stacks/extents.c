#include "exporter/stacks/extents.h"

struct finder {
	GArray *extents;
	GArray *ends; /* by key: of its latest extent */
};

static void add_keys(struct finder *finder, const uint32_t *keys, uint32_t first, uint32_t end)
{
	for (; *keys; keys++) {
		if (*keys >= finder->ends->len)
			g_array_set_size(finder->ends, 2 * *keys);
		uint32_t *latest = &g_array_index(finder->ends, uint32_t, *keys);
		if (first < *latest)
			continue;
		*latest = end;
		g_array_append_vals(finder->extents, &(struct key_extent){*keys, first, end}, 1);
	}
}

/* A caller's descendants follow it directly, so their samples lie together. */
GArray *stacks_extents(const struct stacks *stacks, keys_fn *keys_of, void *self)
{
	uint32_t *sizes = g_new0(uint32_t, stacks->callers->len);
	ARRAY_FOREACH(const struct sample, sample, stacks->samples)
		sizes[sample->caller]++;
	for (uint32_t i = stacks->callers->len; i--;)
		if (!stacks_is_root(stacks, i))
			sizes[stacks_caller(stacks, i)->parent] += sizes[i];

	struct finder finder = {ARRAY_OF(struct key_extent), ARRAY_OF(uint32_t)};
	const struct sample *samples = (const struct sample *)stacks->samples->data;
	for (uint32_t i = 0, next = 0; i < stacks->callers->len; i++) {
		const struct caller *caller = stacks_caller(stacks, i);
		if (sizes[i] && !stacks_is_root(stacks, i))
			add_keys(&finder, keys_of(self, caller->parent, caller->place), next,
				 next + sizes[i]);
		for (; next < stacks->samples->len && samples[next].caller == i; next++)
			add_keys(&finder, keys_of(self, i, samples[next].place), next, next + 1);
	}
	g_array_unref(finder.ends);
	g_free(sizes);
	return finder.extents;
}
