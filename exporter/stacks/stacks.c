#include "exporter/stacks/stacks.h"

#include "core/base/error.h"

/* The instructions that one run of a range adds to a place. */
struct share {
	uint32_t place;
	uint64_t instructions;
};

/* A range recurs under many callers, so its instructions are walked once and its shares kept. */
struct splitter {
	struct stacks *stacks;
	struct table ranges; /* the index of each range's first share, and their number */
	GArray *shares;
};

static uint32_t in_detail(const struct stacks *stacks, uint32_t place)
{
	return stacks->detail == DETAIL_LINES ? place
					      : places_at(&stacks->places, place)->without_lines;
}

static void add_shares(struct splitter *splitter, const struct range_count *range)
{
	struct places *places = &splitter->stacks->places;
	const struct binary *binary = places_binary(places, location_module(range->first));
	size_t size = 0;
	const uint8_t *bytes = binary ? binary_bytes(binary, &size) : NULL;

	struct share *share = NULL;
	for (location_t at = range->first; at <= range->last;) {
		uint32_t place = in_detail(splitter->stacks, places_of_instruction(places, at));
		if (!share || share->place != place) {
			GArray *shares = splitter->shares;
			g_array_append_vals(shares, &(struct share){.place = place}, 1);
			share = &g_array_index(shares, struct share, shares->len - 1);
		}
		share->instructions++;

		/* Code that is not at hand is taken for A64 or A32, whose length is fixed. */
		uint64_t offset = location_offset(at);
		if (offset >= size) {
			share->instructions += (range->last - at) / 4;
			return;
		}
		at += isa_decode(range->isa, bytes + offset, size - offset).length ?: 4;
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

void samples_sort_by_caller(GArray *samples, size_t callers)
{
	g_autofree uint32_t *starts = g_new0(uint32_t, callers + 1);
	ARRAY_FOREACH(const struct sample, sample, samples)
		starts[sample->caller + 1]++;
	for (size_t i = 0; i < callers; i++)
		starts[i + 1] += starts[i];
	g_autofree struct sample *copy = g_memdup2(samples->data, samples->len * sizeof(*copy));
	for (size_t i = 0; i < samples->len; i++)
		g_array_index(samples, struct sample, starts[copy[i].caller]++) = copy[i];
}

void stacks_sum_equal_samples(struct stacks *stacks)
{
	struct summer summer = {stacks->samples, 0, ARRAY_OF(uint32_t)};
	ARRAY_FOREACH(struct sample, sample, stacks->samples)
		sum(&summer, *sample);
	finish_summing(&summer);
}

/* A trace gives cycles by range, so they are shared by instructions, and their sum kept. */
static void add_range(struct splitter *splitter, struct summer *summer,
		      const struct range_count *range)
{
	size_t count;
	const struct share *shares = split(splitter, range, &count);
	uint64_t cycles_left = range->cycles, instructions_left = 0;
	for (size_t i = 0; cycles_left && i < count; i++)
		instructions_left += shares[i].instructions;
	for (size_t i = 0; i < count; i++) {
		struct sample sample = {range->context, shares[i].place, {0}};
		sample.values[VALUE_COUNT] = range->count * shares[i].instructions;
		sample.values[VALUE_TAKEN] = i + 1 == count ? range->taken : 0;
		if (cycles_left) {
			sample.values[VALUE_EVENTS] = (unsigned __int128)cycles_left *
						      shares[i].instructions / instructions_left;
			cycles_left -= sample.values[VALUE_EVENTS];
			instructions_left -= shares[i].instructions;
		}
		sum(summer, sample);
	}
}

static const struct function *function_at(struct places *places, location_t location)
{
	return places_at(places, places_of_callee(places, location))->frame->function;
}

/* A function can also jump to its own start, or to that of its cold half. */
static bool enters_function(struct places *places, const struct profile *profile,
			    const struct context_call *call)
{
	const struct branch_count *branch = &call->branch;
	return branch->to != NOWHERE &&
	       (profile_context(profile, call->callee_context)->site == branch->from ||
		function_at(places, branch->from) != function_at(places, branch->to));
}

/* Returns the samples of calls, by caller. */
static GArray *list_calls(struct stacks *stacks, const struct profile *profile)
{
	GArray *calls = ARRAY_OF(struct sample);
	ARRAY_FOREACH(const struct context_call, call, profile->context_calls) {
		if (!enters_function(&stacks->places, profile, call))
			continue;
		uint32_t place = places_of_callee(&stacks->places, call->branch.to);
		struct sample sample = {call->callee_context, in_detail(stacks, place),
					.values[VALUE_CALLS] = call->branch.count};
		g_array_append_val(calls, sample);
	}
	samples_sort_by_caller(calls, stacks->callers->len);
	return calls;
}

static void add_trace(struct stacks *stacks, struct summer *summer, const struct profile *profile)
{
	struct splitter splitter = {stacks, .shares = ARRAY_OF(struct share)};
	table_init(&splitter.ranges);
	g_autoptr(GArray) sorted = list_calls(stacks, profile);
	const struct sample *calls = (const struct sample *)sorted->data;
	size_t next = 0;
	ARRAY_FOREACH(const struct range_count, range, profile->context_ranges) {
		while (next < sorted->len && calls[next].caller <= range->context)
			sum(summer, calls[next++]);
		add_range(&splitter, summer, range);
	}
	while (next < sorted->len)
		sum(summer, calls[next++]);
	table_clear(&splitter.ranges);
	g_array_unref(splitter.shares);
}

static void add_sampled(struct stacks *stacks, struct summer *summer, const struct profile *profile)
{
	ARRAY_FOREACH(const struct sample_count, sampled, profile->context_samples) {
		uint32_t place = places_of_instruction(&stacks->places, sampled->at);
		sum(summer,
		    (struct sample){
			    sampled->context,
			    in_detail(stacks, place),
			    {[VALUE_COUNT] = sampled->count, [VALUE_EVENTS] = sampled->period}});
	}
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

/* Without lines, calls that differ only in their site are one, which leaves less to prune. */
static void merge_call_sites(struct stacks *stacks)
{
	struct table by_place; /* and by parent; `count` is the caller plus 1 */
	table_init(&by_place);
	uint32_t *merged = g_new(uint32_t, stacks->callers->len), kept = 0;
	for (uint32_t i = 0; i < stacks->callers->len; i++) {
		struct caller caller = *stacks_caller(stacks, i);
		merged[i] = kept;
		caller.parent = merged[caller.parent];
		if (caller.parent != kept) {
			caller.place = in_detail(stacks, caller.place);
			struct slot *slot = table_get(&by_place, caller.place, caller.parent + 1);
			slot->count = slot->count ?: kept + 1;
			merged[i] = slot->count - 1;
		}
		if (merged[i] == kept)
			g_array_index(stacks->callers, struct caller, kept++) = caller;
	}
	g_array_set_size(stacks->callers, kept);
	ARRAY_FOREACH(struct sample, sample, stacks->samples)
		sample->caller = merged[sample->caller];
	g_free(merged);
	table_clear(&by_place);
	samples_sort_by_caller(stacks->samples, kept);
	stacks_sum_equal_samples(stacks);
}

struct stacks *stacks_new(const struct profile *profile, struct binaries *binaries,
			  enum detail detail, GError **error)
{
	if (!(profile->event ? profile->context_samples : profile->context_ranges)->len) {
		g_set_error(error, ERROR_DOMAIN, ERROR_EMPTY,
			    "the input holds no call stacks; export from a recording, or choose "
			    "another format with -f");
		return NULL;
	}
	struct stacks *stacks = g_new(struct stacks, 1);
	places_init(&stacks->places, &profile->modules, binaries);
	stacks->callers = ARRAY_OF(struct caller);
	/* Room costs nothing until it is written, and growing would copy. */
	stacks->samples = g_array_sized_new(false, false, sizeof(struct sample),
					    4 * profile->context_ranges->len);
	stacks->detail = detail;
	stacks->unit = stacks_unit(profile);
	add_callers(stacks, profile);
	struct summer summer = {stacks->samples, 0, ARRAY_OF(uint32_t)};
	if (profile->event)
		add_sampled(stacks, &summer, profile);
	else
		add_trace(stacks, &summer, profile);
	finish_summing(&summer);
	if (detail == DETAIL_FUNCTIONS)
		merge_call_sites(stacks);
	return stacks;
}

void stacks_free(struct stacks *stacks)
{
	places_clear(&stacks->places);
	g_array_unref(stacks->callers);
	g_array_unref(stacks->samples);
	g_free(stacks);
}
