#include "decoder/machine/space.h"

#include "core/base/array.h"

struct space *space_new(kernel_time_t since, const struct space *from)
{
	struct space *space = g_new(struct space, 1);
	space->since = since;
	space->mappings = from ? g_array_copy(from->mappings) : ARRAY_OF(struct mapping);
	return space;
}

void space_free(void *pointer)
{
	struct space *space = pointer;
	g_array_unref(space->mappings);
	g_free(space);
}

static const struct mapping *mapping_at(const struct space *space, size_t index)
{
	return &g_array_index(space->mappings, struct mapping, index);
}

static uint64_t end_of(const struct mapping *mapping)
{
	return mapping->extent.start + mapping->extent.size;
}

static size_t first_ending_after(const struct space *space, uint64_t address)
{
	return ARRAY_PARTITION(i, space->mappings->len, end_of(mapping_at(space, i)) <= address);
}

static bool overlaps(const struct space *space, size_t index, const struct mapping *mapping)
{
	return index < space->mappings->len &&
	       mapping_at(space, index)->extent.start < end_of(mapping);
}

const struct mapping *space_find(const struct space *space, uint64_t address)
{
	size_t index = first_ending_after(space, address);
	if (index == space->mappings->len || mapping_at(space, index)->extent.start > address)
		return NULL;
	return mapping_at(space, index);
}

static bool same_code(const struct mapping *a, const struct mapping *b)
{
	return a->module == b->module && mapping_offset(a, 0) == mapping_offset(b, 0);
}

bool space_conflicts(const struct space *space, const struct mapping *mapping)
{
	size_t first = first_ending_after(space, mapping->extent.start);
	for (size_t i = first; overlaps(space, i, mapping); i++)
		if (!same_code(mapping_at(space, i), mapping))
			return true;
	return false;
}

static struct mapping part_of(const struct mapping *mapping, uint64_t start, uint64_t end)
{
	return (struct mapping){
		{start, end - start, mapping_offset(mapping, start)}, mapping->module, NULL};
}

void space_map(struct space *space, const struct mapping *mapping)
{
	size_t first = first_ending_after(space, mapping->extent.start), last = first;
	while (overlaps(space, last, mapping))
		last++;

	struct mapping parts[3];
	size_t count = 0;
	const struct mapping *low = first < last ? mapping_at(space, first) : mapping;
	const struct mapping *high = first < last ? mapping_at(space, last - 1) : mapping;
	if (low->extent.start < mapping->extent.start)
		parts[count++] = part_of(low, low->extent.start, mapping->extent.start);
	parts[count++] = *mapping;
	if (end_of(high) > end_of(mapping))
		parts[count++] = part_of(high, end_of(mapping), end_of(high));
	if (first < last)
		g_array_remove_range(space->mappings, first, last - first);
	g_array_insert_vals(space->mappings, first, parts, count);
}
