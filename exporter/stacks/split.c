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

const struct share *split_range(struct split *split, const struct range_count *range)
{
	uint64_t extent = (range->last - range->first) << 8 | (range->isa + 1);
	struct range_shares_entry *slot = range_shares_get(&split->known, range->first, extent);
	if (!slot->number) {
		slot->number = split->shares->len + 1;
		add_shares(split->shares, split->places, range);
	}
	return &g_array_index(split->shares, struct share, slot->number - 1);
}

void split_init(struct split *split, struct places *places)
{
	*split = (struct split){ARRAY_OF(struct share), .places = places};
	range_shares_init(&split->known);
}

void split_clear(struct split *split)
{
	g_array_unref(split->shares);
	range_shares_clear(&split->known);
}
