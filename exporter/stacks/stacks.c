#include "exporter/stacks/stacks.h"

#include "core/base/error.h"

/* What one run of a range adds to a place. */
struct share {
	uint32_t place;
	uint32_t values[VALUE_KINDS];
};

/* A range recurs under many callers, so its instructions are walked once and its shares kept. */
struct splitter {
	struct places *places;
	enum detail detail;
	struct table ranges; /* the index of each range's first share, and their number */
	GArray *shares;
};

static void add_shares(struct splitter *splitter, const struct range_count *range)
{
	struct places *places = splitter->places;
	const struct binary *binary = places_binary(places, location_module(range->first));
	size_t size = 0;
	const uint8_t *bytes = binary ? binary_bytes(binary, &size) : NULL;

	struct share *share = NULL;
	for (location_t at = range->first; at <= range->last;) {
		uint32_t place = places_of_instruction(places, at);
		if (splitter->detail == DETAIL_FUNCTIONS)
			place = places_at(places, place)->without_lines;
		if (!share || share->place != place) {
			GArray *shares = splitter->shares;
			g_array_append_vals(shares, &(struct share){.place = place}, 1);
			share = &g_array_index(shares, struct share, shares->len - 1);
		}
		share->values[VALUE_INSTRUCTIONS]++;

		/* Code that is not at hand is taken for A64 or A32, whose length is fixed. */
		uint64_t offset = location_offset(at);
		unsigned length =
			offset < size ? isa_decode(range->isa, bytes + offset, size - offset).length
				      : 0;
		at += length ?: 4;
	}
}

static const struct share *split(struct splitter *splitter, const struct range_count *range,
				 size_t *count)
{
	uint64_t extent = (range->last - range->first) << 8 | (range->isa + 1);
	struct slot *slot = table_get(&splitter->ranges, range->first, extent);
	if (!slot->count) {
		slot->extra = splitter->shares->len;
		add_shares(splitter, range);
		slot->count = splitter->shares->len - slot->extra;
	}
	*count = slot->count;
	return &g_array_index(splitter->shares, struct share, slot->extra);
}

/*
 * Sums samples that arrive in order of caller, without hashing: a place's latest sample is the
 * only one that can have the current caller.
 */
struct summer {
	GArray *samples;
	uint32_t used;
	GArray *latest; /* of uint32_t, by place: an index into `samples` plus 1, or 0 */
};

static inline void sum(struct summer *summer, struct sample sample)
{
	if (G_UNLIKELY(sample.place >= summer->latest->len))
		g_array_set_size(summer->latest, sample.place + 1);
	uint32_t *latest = &g_array_index(summer->latest, uint32_t, sample.place);
	struct sample *samples = (struct sample *)summer->samples->data;
	if (*latest && samples[*latest - 1].caller == sample.caller) {
		for (int kind = 0; kind < VALUE_KINDS; kind++)
			samples[*latest - 1].values[kind] += sample.values[kind];
		return;
	}
	if (G_UNLIKELY(summer->used == summer->samples->len))
		g_array_set_size(summer->samples, summer->used + 4096);
	g_array_index(summer->samples, struct sample, summer->used) = sample;
	*latest = ++summer->used;
}

static void finish_summing(struct summer *summer)
{
	g_array_set_size(summer->samples, summer->used);
	g_array_unref(summer->latest);
}

void stacks_sum_equal_samples(struct stacks *stacks)
{
	struct summer summer = {stacks->samples, 0, ARRAY_OF(uint32_t)};
	ARRAY_FOREACH(struct sample, sample, stacks->samples)
		sum(&summer, *sample);
	finish_summing(&summer);
}

static void add_samples(struct stacks *stacks, const struct profile *profile, enum detail detail)
{
	struct splitter splitter = {&stacks->places, detail, .shares = ARRAY_OF(struct share)};
	table_init(&splitter.ranges);
	struct summer summer = {stacks->samples, 0, ARRAY_OF(uint32_t)};
	ARRAY_FOREACH(const struct range_count, range, profile->context_ranges) {
		size_t count;
		const struct share *shares = split(&splitter, range, &count);
		for (size_t i = 0; i < count; i++) {
			struct sample sample = {.caller = range->context, .place = shares[i].place};
			for (int kind = 0; kind < VALUE_KINDS; kind++)
				sample.values[kind] = range->count * shares[i].values[kind];
			sum(&summer, sample);
		}
	}
	finish_summing(&summer);
	table_clear(&splitter.ranges);
	g_array_unref(splitter.shares);
}

static void add_callers(struct stacks *stacks, const struct profile *profile)
{
	ARRAY_FOREACH(const struct context, context, profile->contexts) {
		struct caller caller = {.parent = context->parent, .thread = context->thread};
		if (context->kind == CONTEXT_CALL)
			caller.place = places_of_call(&stacks->places, context->site);
		else if (context->kind == CONTEXT_GAP)
			caller.place = places_named(&stacks->places, "[gap]");
		g_array_append_val(stacks->callers, caller);
	}
}

struct stacks *stacks_new(const struct profile *profile, struct binaries *binaries,
			  enum detail detail, GError **error)
{
	if (!profile->context_ranges->len) {
		g_set_error(error, ERROR_DOMAIN, ERROR_EMPTY,
			    "the profile holds no call stacks; export from a recording with "
			    "instruction trace");
		return NULL;
	}
	struct stacks *stacks = g_new(struct stacks, 1);
	places_init(&stacks->places, &profile->modules, binaries);
	stacks->callers = ARRAY_OF(struct caller);
	stacks->samples = ARRAY_OF(struct sample);
	add_callers(stacks, profile);
	add_samples(stacks, profile, detail);
	return stacks;
}

void stacks_free(struct stacks *stacks)
{
	places_clear(&stacks->places);
	g_array_unref(stacks->callers);
	g_array_unref(stacks->samples);
	g_free(stacks);
}
