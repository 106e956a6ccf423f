#include "exporter/stacks/stacks.h"

#include "core/base/error.h"
#include "core/profile/preorder.h"
#include "exporter/stacks/prune.h"
#include "exporter/stacks/split.h"

#define NO_ROW UINT32_MAX

/* The rows of one of the profile's lists, chained by their caller. */
struct chains {
	uint32_t *first, *next; /* by caller and by row */
};

struct builder {
	const struct profile *profile;
	struct stacks *stacks;
	uint32_t *caller_of; /* by context */
	struct summer summer;
	struct pruner pruner;
};

/* A row's context lies at `offset` in it. */
static struct chains chain_rows(const struct builder *builder, GArray *rows, size_t offset)
{
	size_t callers = builder->stacks->callers->len, size = g_array_get_element_size(rows);
	struct chains chains = {g_new(uint32_t, callers), g_new(uint32_t, rows->len)};
	memset(chains.first, 0xff, callers * sizeof(uint32_t));
	for (size_t row = rows->len; row--;) {
		uint32_t context = G_STRUCT_MEMBER(uint32_t, rows->data + row * size, offset);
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

/* A trace gives cycles by range, so they are shared by instructions, and their sum kept. */
static void add_cycles(struct builder *builder, uint32_t caller, uint64_t cycles,
		       const struct share *share)
{
	uint64_t instructions = share->instructions;
	for (const struct share *other = share; !other->is_last;)
		instructions += (++other)->instructions;
	for (; instructions; share++) {
		uint64_t part = (unsigned __int128)cycles * share->instructions / instructions;
		summer_values(&builder->summer, caller, share->place)[VALUE_EVENTS] += part;
		cycles -= part;
		instructions -= share->instructions;
	}
}

static void add_range(struct builder *builder, uint32_t caller, const struct range_count *range,
		      const struct share *first)
{
	const struct share *share = first;
	uint64_t *values;
	do {
		values = summer_values(&builder->summer, caller, share->place);
		values[VALUE_COUNT] += range->count * share->instructions;
	} while (!share++->is_last);
	values[VALUE_TAKEN] += range->taken;
	if (range->cycles)
		add_cycles(builder, caller, range->cycles, first);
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

static void add_call(struct builder *builder, uint32_t caller, const struct context_call *call)
{
	struct places *places = &builder->stacks->places;
	if (!enters_function(places, builder->profile, call))
		return;
	uint32_t place = places_of_callee(places, call->branch.to);
	summer_values(&builder->summer, caller, place)[VALUE_CALLS] += call->branch.count;
}

static void add_trace(struct builder *builder)
{
	GArray *ranges = builder->profile->context_ranges, *calls = builder->profile->context_calls;
	struct split split = split_ranges(&builder->stacks->places, ranges);
	struct chains ran = chain_rows(builder, ranges, offsetof(struct range_count, context));
	struct chains called =
		chain_rows(builder, calls, offsetof(struct context_call, callee_context));
	for (uint32_t caller = 0; caller < builder->stacks->callers->len; caller++) {
		for (uint32_t row = called.first[caller]; row != NO_ROW; row = called.next[row])
			add_call(builder, caller, &g_array_index(calls, struct context_call, row));
		for (uint32_t row = ran.first[caller]; row != NO_ROW; row = ran.next[row])
			add_range(builder, caller, &g_array_index(ranges, struct range_count, row),
				  &g_array_index(split.shares, struct share, split.first[row]));
		pruner_end_caller(&builder->pruner, &builder->summer);
	}
	chains_clear(&called);
	chains_clear(&ran);
	split_clear(&split);
}

static void add_sampled(struct builder *builder)
{
	GArray *rows = builder->profile->context_samples;
	struct chains chains = chain_rows(builder, rows, offsetof(struct sample_count, context));
	for (uint32_t caller = 0; caller < builder->stacks->callers->len; caller++) {
		for (uint32_t row = chains.first[caller]; row != NO_ROW; row = chains.next[row]) {
			const struct sample_count *sampled =
				&g_array_index(rows, struct sample_count, row);
			uint32_t place =
				places_of_instruction(&builder->stacks->places, sampled->at);
			uint64_t *values = summer_values(&builder->summer, caller, place);
			values[VALUE_COUNT] += sampled->count;
			values[VALUE_EVENTS] += sampled->period;
		}
		pruner_end_caller(&builder->pruner, &builder->summer);
	}
	chains_clear(&chains);
}

static uint32_t place_of_context(struct places *places, const struct context *context)
{
	if (context->kind == CONTEXT_GAP)
		return places_named(places, "[gap]");
	return context->kind == CONTEXT_CALL ? places_of_call(places, context->site) : 0;
}

/* Contexts that differ only in sites of one place are one caller. Returns the caller of each. */
static uint32_t *add_callers(struct stacks *stacks, const struct profile *profile)
{
	g_autoptr(GArray) by_place = g_array_copy(profile->contexts);
	ARRAY_FOREACH(struct context, context, by_place)
		context->site = place_of_context(&stacks->places, context);
	uint32_t *caller_of = g_new(uint32_t, by_place->len);
	g_autoptr(GArray) joined = contexts_in_preorder(by_place, caller_of);
	ARRAY_FOREACH(const struct context, context, joined) {
		struct caller caller = {context->parent, context->site, context->thread};
		g_array_append_val(stacks->callers, caller);
	}
	return caller_of;
}

struct stacks *stacks_new(const struct profile *profile, struct binaries *binaries,
			  enum detail detail, size_t budget, GError **error)
{
	size_t rows = (profile->event ? profile->context_samples : profile->context_ranges)->len;
	if (!rows) {
		(void)fail(error, ERROR_EMPTY,
			   "the input holds no call stacks; export from a recording, or choose "
			   "another format with -f");
		return NULL;
	}
	struct stacks *stacks = g_new0(struct stacks, 1);
	places_init(&stacks->places, &profile->modules, binaries, detail);
	stacks->callers = ARRAY_OF(struct caller);
	/* Room costs nothing until it is written, and growing would copy. */
	stacks->samples = g_array_sized_new(false, false, sizeof(struct sample), rows);
	stacks->unit = stacks_unit(profile);

	g_autofree uint32_t *caller_of = add_callers(stacks, profile);
	struct builder builder = {
		.profile = profile,
		.stacks = stacks,
		.caller_of = caller_of,
		.summer = summer_over(stacks->samples),
		.pruner = {.stacks = stacks, .budget = budget},
	};
	if (profile->event)
		add_sampled(&builder);
	else
		add_trace(&builder);
	pruner_finish(&builder.pruner, &builder.summer);
	summer_finish(&builder.summer);
	return stacks;
}

void stacks_free(struct stacks *stacks)
{
	places_clear(&stacks->places);
	g_array_unref(stacks->callers);
	g_array_unref(stacks->samples);
	g_free(stacks);
}
