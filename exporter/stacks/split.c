#include "exporter/stacks/split.h"

static void add_shares(GArray *shares, struct places *places, const struct range_count *range)
{
	const struct binary *binary = places_binary(places, location_module(range->first));
	size_t size = 0;
	const uint8_t *bytes = binary ? binary_bytes(binary, &size) : NULL;

	struct share share = {0};
	for (location_t at = range->first; at <= range->last;) {
		uint32_t place = places_of_instruction(places, at);
		if (share.instructions && share.place != place) {
			g_array_append_val(shares, share);
			share.instructions = 0;
		}
		share.place = place;
		share.instructions++;

		/* Code that is not at hand is taken for A64 or A32, whose length is fixed. */
		uint64_t offset = location_offset(at);
		if (offset >= size)
			share.instructions += (range->last - at) / 4;
		if (offset >= size || at == range->last)
			break;
		at += isa_decode(range->isa, bytes + offset, size - offset).length ?: 4;
	}
	share.is_last = true;
	g_array_append_val(shares, share);
}

/* In a loop of their own, the look-ups do not depend on each other, and their misses overlap. */
struct split split_ranges(struct places *places, const GArray *ranges)
{
	struct split split = {ARRAY_OF(struct share), g_new(uint32_t, ranges->len)};
	struct table known; /* `count` is the first share plus 1 */
	table_init(&known);
	for (size_t i = 0; i < ranges->len; i++) {
		const struct range_count *range = &g_array_index(ranges, struct range_count, i);
		uint64_t extent = (range->last - range->first) << 8 | (range->isa + 1);
		struct slot *slot = table_get(&known, range->first, extent);
		if (!slot->count) {
			slot->count = split.shares->len + 1;
			add_shares(split.shares, places, range);
		}
		split.first[i] = slot->count - 1;
	}
	table_clear(&known);
	return split;
}

void split_clear(struct split *split)
{
	g_array_unref(split->shares);
	g_free(split->first);
}
