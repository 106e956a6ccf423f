#include "decoder/samples/branch_stacks.h"

#include "core/base/memory.h"
#include "core/base/table.h"

enum {
	CACHE_BITS = 16,
	MAX_RANGE_BYTES = 1 << 20, /* no compiler emits more without a jump or a call */
	MAX_LOOP_BYTES = 4096, /* a longer loop hardly ever turns without another taken branch */
};

/* A taken branch and the source of the next one, or 0, by their virtual addresses. */
struct branch_pair {
	uint64_t from, to, next;
	uint32_t view;
	uint32_t count;
	uint64_t events; /* the periods of those samples */
};

DEFINE_TABLE2(view_numbers, const struct space *, space, const struct space *, kernel,
	      uint32_t number);
DEFINE_TABLE2(pair_counts, location_t, from, location_t, to, uint64_t events, samples);

struct branch_stacks {
	/* Pairs recur, so each is counted here, and located only when another takes its place. */
	struct branch_pair *cache; /* NULL until there is one */
	GArray *views;		   /* of struct map_cache: one for each pair of spaces */
	struct view_numbers view_by_spaces;
	struct pair_counts ranges;
	struct pair_counts branches;
	uint64_t pairs;
};

static bool can_fall_through(struct instruction instruction)
{
	if (!flow_is_branch(instruction.flow) || instruction.conditional)
		return true;
	/* Intel does not record a call to the next instruction. */
	return !flow_is_indirect(instruction.flow) &&
	       instruction.displacement == instruction.length;
}

static bool runs_straight(const uint8_t *bytes, size_t size, const struct range_count *range)
{
	uint64_t at = location_offset(range->first), last = location_offset(range->last);
	if (last >= size)
		return false;
	while (at < last) {
		struct instruction instruction = isa_decode(range->isa, bytes + at, size - at);
		if (!instruction.length || !can_fall_through(instruction))
			return false;
		at += instruction.length;
	}
	return at == last;
}

/*
 * Whether `range` can have run straight through, as hardware can get a branch stack wrong. If its
 * code is at hand, that has to lead from the first instruction to the last, and the range gets its
 * instruction set. Otherwise it may be up to `max_unseen` bytes long.
 */
static bool check_range(const struct machine *machine, struct range_count *range,
			uint64_t max_unseen)
{
	const struct code_provider *code = machine->code;
	const struct module *module = modules_at(machine->modules, location_module(range->first));
	if (range->last - range->first > MAX_RANGE_BYTES)
		return false;
	size_t size = 0;
	const uint8_t *bytes = code->bytes(code->self, module, &size);
	/* A kernel patches its own branches, so its file does not show which are there. */
	if (!bytes || !code->instruction_set(code->self, module, &range->isa) || module->is_kernel)
		return range->last - range->first <= max_unseen;
	return runs_straight(bytes, size, range);
}

bool branch_can_repeat(const struct machine *machine, location_t from, location_t to)
{
	return to != NOWHERE && to <= from && location_module(to) == location_module(from) &&
	       check_range(machine, &(struct range_count){.first = to, .last = from},
			   MAX_LOOP_BYTES);
}

struct branch_stacks *branch_stacks_new(void)
{
	struct branch_stacks *stacks = g_new0(struct branch_stacks, 1);
	stacks->views = ARRAY_OF(struct map_cache);
	view_numbers_init(&stacks->view_by_spaces);
	pair_counts_init(&stacks->ranges);
	pair_counts_init(&stacks->branches);
	return stacks;
}

static void count_pair(struct branch_stacks *stacks, const struct branch_pair *pair)
{
	if (!pair->count)
		return;
	struct map_cache *view = &g_array_index(stacks->views, struct map_cache, pair->view);
	location_t from = map_cache_locate(view, pair->from), to = map_cache_locate(view, pair->to);
	location_t next = map_cache_locate(view, pair->next);
	/* A source of 0 marks an unused entry, or the place where tracing began. */
	if (pair->from && (from | to))
		pair_counts_get(&stacks->branches, from, to)->events += pair->events;
	/* Like simpleperf, start no range on a return from code that is not recorded. */
	if (to && (from || !pair->from) && to <= next && next - to == pair->next - pair->to) {
		struct pair_counts_entry *range = pair_counts_get(&stacks->ranges, to, next);
		range->events += pair->events;
		range->samples += pair->count;
	}
}

static uint32_t view_of(struct branch_stacks *stacks, const struct raw_sample *sample)
{
	struct view_numbers_entry *slot =
		view_numbers_get(&stacks->view_by_spaces, sample->space, sample->kernel);
	if (!slot->number) {
		struct map_cache view = {.space = sample->space, .kernel = sample->kernel};
		slot->number = g_array_append_val(stacks->views, view)->len;
	}
	return slot->number - 1;
}

void branch_stacks_add(struct branch_stacks *stacks, const struct raw_sample *sample)
{
	if (!sample->branch_count)
		return;
	if (!stacks->cache)
		stacks->cache = pages_allocate(sizeof(struct branch_pair) << CACHE_BITS);
	stacks->pairs += sample->branch_count - 1;
	uint32_t view = view_of(stacks, sample);
	struct branch_pair *cache = stacks->cache;
	uint64_t period = sample->period;
	const struct raw_branch *branch = sample->branches, *end = branch + sample->branch_count;
	for (uint64_t next = 0; branch < end; next = branch++->from) {
		uint64_t from = branch->from, to = branch->to;
		uint64_t mixed = (from + (to << 16) + (next << 32) + view) * 0x9e3779b97f4a7c15;
		struct branch_pair *pair = &cache[mixed >> (64 - CACHE_BITS)];
		if (G_UNLIKELY((pair->from ^ from) | (pair->to ^ to) | (pair->next ^ next) |
			       (pair->view ^ view) | (pair->count == UINT32_MAX))) {
			count_pair(stacks, pair);
			*pair = (struct branch_pair){from, to, next, view, 0, 0};
		}
		pair->count++;
		pair->events += period;
	}
}

void branch_stacks_finish(struct branch_stacks *stacks, const struct machine *machine,
			  struct profile *profile)
{
	for (size_t i = 0; stacks->cache && i < 1 << CACHE_BITS; i++)
		count_pair(stacks, &stacks->cache[i]);
	TABLE_FOREACH(entry, &stacks->branches) {
		struct branch_count branch = {entry->from, entry->to, entry->events};
		g_array_append_val(profile->branches, branch);
	}
	uint64_t dropped = stacks->pairs;
	TABLE_FOREACH(entry, &stacks->ranges) {
		struct range_count range = {
			.first = entry->from, .last = entry->to, .count = entry->events};
		if (!check_range(machine, &range, MAX_RANGE_BYTES))
			continue;
		g_array_append_val(profile->ranges, range);
		dropped -= entry->samples;
	}
	profile->stats.loss[LOSS_BRANCH_PAIRS] += dropped;

	g_aligned_free(stacks->cache);
	g_array_unref(stacks->views);
	view_numbers_clear(&stacks->view_by_spaces);
	pair_counts_clear(&stacks->ranges);
	pair_counts_clear(&stacks->branches);
	g_free(stacks);
}
