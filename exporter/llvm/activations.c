#include "exporter/llvm/activations.h"

enum {
	/* A chain is rare if its last call makes less than one in this many calls. */
	MAX_CHAINS = 10000,
	MAX_CAREFUL_ROUNDS = 64,
};

struct activation *activations_at(struct activations *activations, uint32_t context,
				  location_t location)
{
	const char *name = builder_function_at(activations->builder, location);
	if (!name)
		return NULL;
	name = builder_name(activations->builder, name);
	struct activation_table_entry *slot =
		activation_table_get(&activations->by_context, name, context);
	if (!slot->activation) {
		struct activation *added = g_new0(struct activation, 1);
		added->name = name;
		g_ptr_array_add(activations->all, added);
		slot->activation = added;
	}
	return slot->activation;
}

static void add_call(struct activations *activations, const struct context_call *call)
{
	const struct branch_count *branch = &call->branch;
	struct activation *caller = activations_at(activations, call->context, branch->from);
	if (!builder_callee_at(activations->builder, branch->to))
		return;
	struct activation *callee = activations_at(activations, call->callee_context, branch->to);
	callee->entries += branch->count;
	if (callee == caller)
		return;
	/* Where recursion comes back to a context, the outermost call is the first. */
	if (callee->site == NOWHERE) {
		callee->site = branch->from;
		callee->caller = caller;
	}
	/* Tail calls share their stack, so the counts cannot be divided among several. */
	if (callee->site != branch->from)
		callee->caller = NULL;
}

static void place_after_caller(struct activation *activation, GPtrArray *ordered)
{
	if (activation->is_ordered)
		return;
	/* The link is out while the callers are placed, and stays out if they lead back here. */
	struct activation *caller = g_steal_pointer(&activation->caller);
	if (caller)
		place_after_caller(caller, ordered);
	if (activation->is_ordered)
		return;
	activation->caller = caller;
	activation->is_ordered = true;
	g_ptr_array_add(ordered, activation);
}

static void put_in_order(struct activations *activations)
{
	g_autoptr(GPtrArray) unordered = activations->all;
	activations->all = g_ptr_array_new_full(unordered->len, g_free);
	for (size_t i = 0; i < unordered->len; i++)
		place_after_caller(g_ptr_array_index(unordered, i), activations->all);
}

DEFINE_TABLE2(pair_numbers, uint64_t, first, uint64_t, second, uint64_t number);

/* A nonzero number for each distinct pair. */
static uint64_t number_pair(struct pair_numbers *numbers, uint64_t a, uint64_t b)
{
	struct pair_numbers_entry *slot = pair_numbers_get(numbers, a, b);
	if (!slot->number)
		slot->number = numbers->used;
	return slot->number;
}

/* Numbers the chains, and returns an array of how often each was entered. */
static uint64_t *count_chains(const GPtrArray *all)
{
	struct pair_numbers numbers;
	pair_numbers_init(&numbers);
	uint64_t *entries = g_new0(uint64_t, 2 * (size_t)all->len + 1);
	for (size_t i = 0; i < all->len; i++) {
		struct activation *activation = g_ptr_array_index(all, i);
		const struct activation *caller = activation->caller;
		uint64_t call = caller ? number_pair(&numbers, caller->chain, activation->site) : 0;
		activation->chain = number_pair(&numbers, call, (uintptr_t)activation->name);
		entries[activation->chain] += activation->entries;
	}
	pair_numbers_clear(&numbers);
	return entries;
}

/*
 * Starts new chains at rare calls, and returns whether there were any. What lay below such a call
 * now joins its equals from elsewhere and may become frequent, so care leaves it to the next round.
 */
static bool cut_rare_calls(const GPtrArray *all, uint64_t calls, bool with_care)
{
	uint64_t *entries = count_chains(all);
	bool found = false;
	for (size_t i = 0; i < all->len; i++) {
		struct activation *activation = g_ptr_array_index(all, i);
		const struct activation *caller = activation->caller;
		activation->is_below_rare = caller && caller->is_below_rare;
		if (!caller || (with_care && activation->is_below_rare) ||
		    entries[activation->chain] > calls / MAX_CHAINS)
			continue;
		activation->caller = NULL;
		activation->is_below_rare = found = true;
	}
	g_free(entries);
	return found;
}

void activations_init(struct activations *activations, struct llvm_builder *builder)
{
	*activations = (struct activations){.all = g_ptr_array_new(), .builder = builder};
	activation_table_init(&activations->by_context);
	ARRAY_FOREACH(struct context_call, call, builder->profile->context_calls)
		add_call(activations, call);
	ARRAY_FOREACH(struct range_count, range, builder->profile->context_ranges)
		activations_at(activations, range->context, range->first);
	put_in_order(activations);

	uint64_t calls = 0;
	for (size_t i = 0; i < activations->all->len; i++)
		calls += ((struct activation *)g_ptr_array_index(activations->all, i))->entries;
	for (unsigned round = 0;
	     cut_rare_calls(activations->all, calls, round < MAX_CAREFUL_ROUNDS);)
		round++;
}

void activations_clear(struct activations *activations)
{
	activation_table_clear(&activations->by_context);
	g_ptr_array_unref(activations->all);
}
