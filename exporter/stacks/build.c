/* Builds the stacks from a profile. */
#include "exporter/stacks/stacks.h"

#include "core/base/error.h"
#include "core/profile/canonical.h"
#include "exporter/stacks/places.h"
#include "exporter/stacks/sampling.h"

#define NO_ROW UINT32_MAX

enum {
	LINES_PER_STACK = 4, /* that the budget has room for */
};

/* The rows of one of the profile's lists that are shown, chained by their caller. */
struct chains {
	uint32_t *first, *next; /* by caller and by row */
};

struct builder {
	const struct profile *profile;
	struct stacks *stacks;
	enum detail detail;  /* of the stacks; the places can have more */
	bool shows_sample;   /* some threads are sampled, and their sample stands for them */
	uint32_t *caller_of; /* by context */
	struct split split;
	struct location_set entries; /* the places that sampled threads have called */
	struct strata strata;

	/* Samples are made one caller at a time, so only a place's latest can have the current one.
	 */
	uint32_t caller, first_sample;
	GArray *latest; /* of uint32_t, by place: its index plus 1 */
};

static bool is_shown(const struct builder *builder, const GArray *rows, uint32_t context)
{
	const struct profile *profile = builder->profile;
	if (!builder->shows_sample)
		return rows != profile->sampled_ranges;
	return rows == profile->sampled_ranges || !profile_thread(profile, context)->is_sampled;
}

static uint32_t context_of(const GArray *rows, size_t row, size_t offset)
{
	return G_STRUCT_MEMBER(uint32_t,
			       rows->data + row * g_array_get_element_size((GArray *)rows), offset);
}

/* A row's context lies at `offset` in it. */
static struct chains chain_rows(const struct builder *builder, const GArray *rows, size_t offset)
{
	size_t callers = builder->stacks->callers->len;
	struct chains chains = {g_new(uint32_t, callers), g_new(uint32_t, rows->len)};
	memset(chains.first, 0xff, callers * sizeof(uint32_t));
	for (size_t row = rows->len; row--;) {
		uint32_t context = context_of(rows, row, offset);
		if (!is_shown(builder, rows, context))
			continue;
		uint32_t *first = &chains.first[builder->caller_of[context]];
		chains.next[row] = *first;
		*first = row;
	}
	return chains;
}

static void chains_clear(struct chains *chains)
{
	g_free(chains->first);
	g_free(chains->next);
}

typedef uint64_t *values_fn(struct builder *builder, uint32_t place);

static inline uint32_t in_stack_detail(const struct builder *builder, uint32_t place)
{
	const struct places *places = &builder->stacks->places;
	return builder->detail == places->detail ? place : places_at(places, place)->without_lines;
}

static inline uint64_t *sample_values(struct builder *builder, uint32_t place)
{
	place = in_stack_detail(builder, place);
	GArray *samples = builder->stacks->samples;
	if (G_UNLIKELY(place >= builder->latest->len))
		g_array_set_size(builder->latest, 2 * place + 1);
	uint32_t *latest = &g_array_index(builder->latest, uint32_t, place);
	if (*latest <= builder->first_sample) {
		g_array_append_vals(samples, &(struct sample){builder->caller, place, {0}}, 1);
		*latest = samples->len;
	}
	return g_array_index(samples, struct sample, *latest - 1).values;
}

static uint64_t *stratum_values(struct builder *builder, uint32_t place)
{
	return strata_at(&builder->strata, strata_find(&builder->strata, place))->totals;
}

static uint64_t *line_values(struct builder *builder, uint32_t place)
{
	GArray *totals = builder->stacks->line_totals;
	if (place >= totals->len)
		g_array_set_size(totals, builder->stacks->places.list->len);
	return g_array_index(totals, struct line_total, place).values;
}

/* A trace gives cycles and time by range, so they are shared by instructions, and their sum kept.
 */
static void share_out(struct builder *builder, values_fn *values_of, const struct share *share,
		      enum value value, uint64_t amount)
{
	uint64_t instructions = share->instructions;
	for (const struct share *other = share; !other->is_last;)
		instructions += (++other)->instructions;
	for (; instructions; share++) {
		uint64_t part = share->is_last ? amount
					       : (unsigned __int128)amount * share->instructions /
							 instructions;
		values_of(builder, share->place)[value] += part;
		amount -= part;
		instructions -= share->instructions;
	}
}

static inline void add_range(struct builder *builder, values_fn *values_of,
			     const struct range_count *range)
{
	const struct share *first = split_range(&builder->split, range), *share = first;
	uint64_t *values;
	do {
		values = values_of(builder, share->place);
		values[VALUE_COUNT] += range->count * share->instructions;
	} while (!share++->is_last);
	values[VALUE_TAKEN] += range->taken;
	if (range->cycles)
		share_out(builder, values_of, first, VALUE_EVENTS, range->cycles);
	if (range->nanoseconds)
		share_out(builder, values_of, first, VALUE_TIME, range->nanoseconds);
}

/* A function can also jump to its own start, or to that of its cold half. */
static bool enters_function(const struct builder *builder, const struct context_call *call)
{
	struct places *places = &builder->stacks->places;
	const struct branch_count *branch = &call->branch;
	return branch->to != NOWHERE &&
	       (profile_context(builder->profile, call->callee_context)->site == branch->from ||
		places_outermost(places, branch->from)->function !=
			places_outermost(places, branch->to)->function);
}

static void add_calls(struct builder *builder, values_fn *values_of, location_t to, uint64_t count)
{
	values_of(builder, places_of_callee(&builder->stacks->places, to))[VALUE_CALLS] += count;
}

static void add_call(struct builder *builder, values_fn *values_of, const struct context_call *call)
{
	if (enters_function(builder, call))
		add_calls(builder, values_of, call->branch.to, call->branch.count);
}

/* A function's first block runs about as often as it is called. */
static void add_estimate(struct builder *builder, const struct range_count *range)
{
	if (location_set_find(&builder->entries, range->first))
		add_calls(builder, sample_values, range->first, range->count);
	add_range(builder, sample_values, range);
}

static bool periods_differ(const GArray *samples)
{
	const struct sample_count *first = (const struct sample_count *)samples->data;
	ARRAY_FOREACH(const struct sample_count, sample, samples)
		if ((unsigned __int128)sample->period * first->count !=
		    (unsigned __int128)first->period * sample->count)
			return true;
	return false;
}

const char *stacks_unit(const struct profile *profile)
{
	if (!profile->event)
		return "instructions";
	return periods_differ(profile->context_samples) ? "events" : "samples";
}

static void add_sample(struct builder *builder, values_fn *values_of,
		       const struct sample_count *sampled, bool by_period)
{
	uint64_t *values =
		values_of(builder, places_of_instruction(&builder->stacks->places, sampled->at));
	values[VALUE_COUNT] += by_period ? sampled->period : sampled->count;
	values[VALUE_SAMPLES] += sampled->count;
	values[VALUE_EVENTS] += sampled->period;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `row` is declared here. */
#define CHAIN_FOREACH(row, chains, caller) \
	for (uint32_t row = (chains).first[caller]; row != NO_ROW; row = (chains).next[row])
/* NOLINTEND(bugprone-macro-parentheses) */

static void add_trace(struct builder *builder)
{
	const struct profile *profile = builder->profile;
	const GArray *ranges = profile->context_ranges, *calls = profile->context_calls,
		     *estimates = profile->sampled_ranges;
	struct chains ran = chain_rows(builder, ranges, offsetof(struct range_count, context));
	struct chains drawn = chain_rows(builder, estimates, offsetof(struct range_count, context));
	struct chains called =
		chain_rows(builder, calls, offsetof(struct context_call, callee_context));
	for (; builder->caller < builder->stacks->callers->len; builder->caller++) {
		builder->first_sample = builder->stacks->samples->len;
		CHAIN_FOREACH(row, called, builder->caller)
			add_call(builder, sample_values,
				 &g_array_index(calls, struct context_call, row));
		CHAIN_FOREACH(row, ran, builder->caller)
			add_range(builder, sample_values,
				  &g_array_index(ranges, struct range_count, row));
		CHAIN_FOREACH(row, drawn, builder->caller)
			add_estimate(builder, &g_array_index(estimates, struct range_count, row));
	}
	chains_clear(&called);
	chains_clear(&drawn);
	chains_clear(&ran);
}

static void add_samples(struct builder *builder)
{
	const GArray *rows = builder->profile->context_samples;
	struct chains chains = chain_rows(builder, rows, offsetof(struct sample_count, context));
	bool by_period = periods_differ(rows);
	for (; builder->caller < builder->stacks->callers->len; builder->caller++) {
		builder->first_sample = builder->stacks->samples->len;
		CHAIN_FOREACH(row, chains, builder->caller)
			add_sample(builder, sample_values,
				   &g_array_index(rows, struct sample_count, row), by_period);
	}
	chains_clear(&chains);
}

static void add_line_totals(struct builder *builder)
{
	const struct profile *profile = builder->profile;
	bool by_period = periods_differ(profile->context_samples);
	if (profile->event) {
		ARRAY_FOREACH(const struct sample_count, sample, profile->context_samples)
			add_sample(builder, line_values, sample, by_period);
		return;
	}
	ARRAY_FOREACH(const struct range_count, range, profile->context_ranges)
		add_range(builder, line_values, range);
	ARRAY_FOREACH(const struct context_call, call, profile->context_calls)
		add_call(builder, line_values, call);
}

static void mark_contexts(const struct builder *builder, const GArray *rows, size_t offset,
			  bool *is_used)
{
	for (size_t row = 0; row < rows->len; row++)
		is_used[context_of(rows, row, offset)] |=
			is_shown(builder, rows, context_of(rows, row, offset));
}

/* Those that only compilers get must not change the order of the others. */
static bool *find_used_contexts(const struct builder *builder)
{
	const struct profile *profile = builder->profile;
	bool *is_used = g_new0(bool, profile->contexts->len);
	mark_contexts(builder, profile->context_ranges, offsetof(struct range_count, context),
		      is_used);
	mark_contexts(builder, profile->sampled_ranges, offsetof(struct range_count, context),
		      is_used);
	mark_contexts(builder, profile->context_samples, offsetof(struct sample_count, context),
		      is_used);
	mark_contexts(builder, profile->context_calls,
		      offsetof(struct context_call, callee_context), is_used);
	for (uint32_t i = profile->contexts->len; i--;)
		is_used[profile_context(profile, i)->parent] |= is_used[i];
	return is_used;
}

static uint32_t place_of_context(struct builder *builder, const struct context *context)
{
	struct places *places = &builder->stacks->places;
	if (context->kind == CONTEXT_GAP)
		return places_named(places, "[gap]");
	return context->kind == CONTEXT_CALL
		       ? in_stack_detail(builder, places_of_call(places, context->site))
		       : 0;
}

/* Contexts that differ only in sites of one place are one caller. */
static void add_callers(struct builder *builder, bool by_thread)
{
	const GArray *contexts = builder->profile->contexts;
	bool *is_used = find_used_contexts(builder);
	g_autoptr(GArray) by_place = ARRAY_OF(struct context);
	uint32_t *index_of = builder->caller_of = g_new0(uint32_t, contexts->len);
	for (uint32_t i = 0; i < contexts->len; i++) {
		if (!is_used[i])
			continue;
		struct context context = g_array_index(contexts, struct context, i);
		index_of[i] = by_place->len;
		context.parent = index_of[context.parent];
		context.thread = by_thread ? context.thread : 0;
		context.site = place_of_context(builder, &context);
		g_array_append_val(by_place, context);
	}
	g_autofree uint32_t *joined_index = g_new(uint32_t, by_place->len);
	g_autoptr(GArray) joined = contexts_in_preorder(by_place, joined_index);
	for (uint32_t i = 0; i < contexts->len; i++)
		index_of[i] = is_used[i] ? joined_index[index_of[i]] : 0;
	g_free(is_used);
	ARRAY_FOREACH(const struct context, context, joined) {
		struct caller caller = {context->parent, context->site, context->thread};
		g_array_append_val(builder->stacks->callers, caller);
	}
}

static void find_entries(struct builder *builder)
{
	ARRAY_FOREACH(const struct context_call, call, builder->profile->context_calls)
		if (profile_thread(builder->profile, call->context)->is_sampled &&
		    !location_set_find(&builder->entries, call->branch.to) &&
		    enters_function(builder, call))
			location_set_add(&builder->entries, call->branch.to);
}

/* Whether the place is new under this caller. */
static bool is_first_use(uint32_t *latest_callers, uint32_t place, uint32_t caller)
{
	bool is_first = latest_callers[place] != caller + 1;
	latest_callers[place] = caller + 1;
	return is_first;
}

static bool fits_budget(const struct stacks *stacks, size_t budget)
{
	uint32_t *of_functions = g_new0(uint32_t, stacks->places.list->len);
	uint32_t *of_lines = g_new0(uint32_t, stacks->places.list->len);
	size_t functions = 0, lines = 0;
	ARRAY_FOREACH(const struct sample, sample, stacks->samples) {
		const struct place *place = places_at(&stacks->places, sample->place);
		functions += is_first_use(of_functions, place->without_lines, sample->caller);
		lines += is_first_use(of_lines, place->line ? place->line - 1 : sample->place,
				      sample->caller);
	}
	g_free(of_functions);
	g_free(of_lines);
	return functions <= budget && lines / LINES_PER_STACK <= budget;
}

static void keep_to_budget(struct builder *builder, size_t budget)
{
	const struct profile *profile = builder->profile;
	if (!builder->shows_sample && fits_budget(builder->stacks, budget))
		return;
	ARRAY_FOREACH(const struct sample, sample, builder->stacks->samples) {
		uint64_t *totals = stratum_values(builder, sample->place);
		for (int value = 0; !builder->shows_sample && value < VALUE_KINDS; value++)
			totals[value] += sample->values[value];
	}
	if (builder->shows_sample) {
		ARRAY_FOREACH(const struct range_count, range, profile->context_ranges)
			add_range(builder, stratum_values, range);
		ARRAY_FOREACH(const struct context_call, call, profile->context_calls)
			add_call(builder, stratum_values, call);
	}
	stacks_sample(builder->stacks, &builder->strata, budget,
		      builder->shows_sample ? profile : NULL);
}

/* The caller at the greatest depth stands for itself and those in the inner half of its stack. */
static void cut_deep_stacks(struct stacks *stacks)
{
	g_autofree uint32_t *depths = g_new0(uint32_t, stacks->callers->len);
	for (uint32_t i = 0; i < stacks->callers->len; i++) {
		struct caller *caller = &g_array_index(stacks->callers, struct caller, i);
		if (stacks_is_root(stacks, i))
			continue;
		if (depths[caller->parent] + 1 == MAX_STACK_DEPTH) {
			while (depths[caller->parent] > MAX_STACK_DEPTH / 2)
				caller->parent = stacks_caller(stacks, caller->parent)->parent;
			caller->place = places_named(&stacks->places, "[...]");
			stacks->is_cut = true;
		}
		depths[i] = depths[caller->parent] + 1;
	}
}

struct stacks *stacks_new(const struct profile *profile, struct binaries *binaries,
			  struct stacks_style style, GError **error)
{
	if (!(profile->event ? profile->context_samples : profile->context_ranges)->len) {
		(void)fail(error, ERROR_EMPTY,
			   "the input holds no call stacks; export from a recording, or choose "
			   "another format with -f");
		return NULL;
	}
	struct stacks *stacks = g_new0(struct stacks, 1);
	places_init(&stacks->places, &profile->modules, binaries,
		    style.has_line_totals ? DETAIL_LINES : style.detail);
	stacks->callers = ARRAY_OF(struct caller);
	stacks->samples = ARRAY_OF(struct sample);
	stacks->line_totals = ARRAY_OF(struct line_total);
	stacks->unit = stacks_unit(profile);

	struct builder builder = {profile, stacks, style.detail,
				  style.budget && profile->sampled_ranges->len,
				  .latest = ARRAY_OF(uint32_t)};
	split_init(&builder.split, &stacks->places);
	location_set_init(&builder.entries);
	strata_init(&builder.strata, &stacks->places);
	if (style.has_addresses)
		choose_hot_functions(&stacks->places, profile, style.budget / LINES_PER_STACK);
	add_callers(&builder, style.by_thread);
	if (builder.shows_sample)
		find_entries(&builder);
	(profile->event ? add_samples : add_trace)(&builder);
	if (style.has_line_totals)
		add_line_totals(&builder);
	if (style.budget) {
		keep_to_budget(&builder, style.budget);
		cut_deep_stacks(stacks);
	}
	strata_clear(&builder.strata);
	location_set_clear(&builder.entries);
	split_clear(&builder.split);
	g_array_unref(builder.latest);
	g_free(builder.caller_of);
	return stacks;
}

void stacks_free(struct stacks *stacks)
{
	places_clear(&stacks->places);
	g_array_unref(stacks->callers);
	g_array_unref(stacks->samples);
	g_array_unref(stacks->line_totals);
	g_free(stacks);
}
