/*
 * To the decoder, a function that ends in a jump to another gives that one its frame. To callgrind
 * it calls the other, whose cost it then includes.
 */
#include "exporter/callgrind/calls.h"

/* These two hold an index plus 1: the second, of the most frequent jump between two functions. */
DEFINE_TABLE2(call_numbers, location_t, site, const struct function *, callee, uint32_t number);
DEFINE_TABLE2(jump_numbers, const struct function *, jumper, const struct function *, callee,
	      uint32_t number);
DEFINE_TABLE(stack_marks, const struct function *, function, uint64_t stack);

struct call_list {
	const struct profile *profile;
	struct places *places;
	GArray *calls;
	struct call_numbers numbers;
	struct jump_numbers jumps;
	struct stack_marks marks; /* the latest stack that had it */
	uint64_t stacks;
};

static const struct function *function_at(const struct call_list *list, location_t location)
{
	return places_at(list->places, places_of_callee(list->places, location))->frame->function;
}

static struct site_call *call_at(const struct call_list *list, uint32_t index)
{
	return &g_array_index(list->calls, struct site_call, index);
}

static location_t start_of_part(const struct call_list *list, location_t location)
{
	uint32_t module = location_module(location);
	struct binary *binary = module ? places_binary(list->places, module) : NULL;
	uint64_t start;
	return binary && binary_function_start(binary, location_offset(location), &start, NULL)
		       ? location_at(module, start)
		       : NOWHERE;
}

static uint32_t find_call(struct call_list *list, location_t site, location_t target)
{
	const struct function *callee = function_at(list, target);
	struct call_numbers_entry *slot = call_numbers_get(&list->numbers, site, callee);
	if (!slot->number) {
		struct site_call call = {site, start_of_part(list, target) ?: target,
					 .callee = callee};
		g_array_append_val(list->calls, call);
		slot->number = list->calls->len;
	}
	return slot->number - 1;
}

static uint32_t add_call(struct call_list *list, location_t site, location_t target, uint64_t count,
			 uint64_t cost)
{
	uint32_t index = find_call(list, site, target);
	call_at(list, index)->count += count;
	call_at(list, index)->cost += cost;
	return index;
}

/* Gives every call and tail call its exact count. */
static void add_branches(struct call_list *list)
{
	ARRAY_FOREACH(const struct context_call, call, list->profile->context_calls) {
		const struct branch_count *branch = &call->branch;
		if (branch->to == NOWHERE ||
		    !profile_thread(list->profile, call->context)->instructions)
			continue;
		bool is_jump =
			profile_context(list->profile, call->callee_context)->site != branch->from;
		const struct function *caller = function_at(list, branch->from);
		if (is_jump && caller == function_at(list, branch->to))
			continue;
		uint32_t index = add_call(list, branch->from, branch->to, branch->count, 0);
		if (!is_jump)
			continue;
		struct jump_numbers_entry *jump =
			jump_numbers_get(&list->jumps, caller, call_at(list, index)->callee);
		if (!jump->number ||
		    call_at(list, jump->number - 1)->count < call_at(list, index)->count)
			jump->number = index + 1;
	}
}

static void add_cost(struct call_list *list, const struct call_total *total)
{
	const struct jump_numbers_entry *jump =
		total->caller && !total->calls && !total->inclusive
			? jump_numbers_find(&list->jumps, function_at(list, total->caller),
					    function_at(list, total->callee))
			: NULL;
	uint32_t index = jump ? jump->number - 1 : find_call(list, total->caller, total->callee);
	struct site_call *call = call_at(list, index);
	call->cost += total->with_tails;
	call->count = call->count ?: total->calls; /* no branch leads to a signal's handler */
}

/* Samples have no totals, so each of their stacks adds to the calls on it, from the root on. */
static void add_stack(struct call_list *list, const struct sample_count *sample)
{
	g_autoptr(GArray) frames = ARRAY_OF(location_t);
	g_array_append_val(frames, sample->at);
	for (const struct context *context = profile_context(list->profile, sample->context);
	     context->kind != CONTEXT_THREAD;
	     context = profile_context(list->profile, context->parent))
		g_array_append_val(frames, context->site);
	list->stacks++;
	location_t site = NOWHERE;
	for (size_t i = frames->len; i--;) {
		location_t at = g_array_index(frames, location_t, i);
		if (at != NOWHERE) {
			struct stack_marks_entry *mark =
				stack_marks_get(&list->marks, function_at(list, at));
			uint64_t cost = mark->stack == list->stacks ? 0 : sample_cost(sample);
			mark->stack = list->stacks;
			add_call(list, site, at, sample->count, cost);
		}
		site = at;
	}
}

GArray *site_calls(const struct profile *profile, struct places *places)
{
	struct call_list list = {profile, places, .calls = ARRAY_OF(struct site_call)};
	call_numbers_init(&list.numbers);
	jump_numbers_init(&list.jumps);
	stack_marks_init(&list.marks);
	add_branches(&list);
	ARRAY_FOREACH(const struct call_total, total, profile->call_totals)
		if (total->with_tails)
			add_cost(&list, total);
	ARRAY_FOREACH(const struct sample_count, sample, profile->context_samples)
		add_stack(&list, sample);
	call_numbers_clear(&list.numbers);
	jump_numbers_clear(&list.jumps);
	stack_marks_clear(&list.marks);
	return list.calls;
}
