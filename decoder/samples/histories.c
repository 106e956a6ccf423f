#include "decoder/samples/histories.h"

#include "core/base/pages.h"
#include "core/base/table.h"
#include "decoder/samples/locator.h"
#include "decoder/samples/stretch.h"

enum {
	CACHE_BITS = 16
};

/* A taken branch and the source of the next one, or 0, by their virtual addresses. */
struct step {
	uint64_t from, to, next;
	uint32_t view;
	uint32_t count;
	uint64_t events; /* the periods of those samples */
};

DEFINE_TABLE2(view_numbers, const struct space *, space, const struct space *, kernel,
	      uint32_t number);
DEFINE_TABLE2(pair_counts, location_t, from, location_t, to, uint64_t events, samples);

struct histories {
	/* Steps recur, so each is counted here, and located only when another takes its place. */
	struct step *cache; /* NULL until there is one */
	GArray *views;	    /* of struct locator: one for each pair of spaces */
	struct view_numbers view_by_spaces;
	struct pair_counts ranges;
	struct pair_counts branches;
	uint64_t pairs;
};

struct histories *histories_new(void)
{
	struct histories *histories = g_new0(struct histories, 1);
	histories->views = ARRAY_OF(struct locator);
	view_numbers_init(&histories->view_by_spaces);
	pair_counts_init(&histories->ranges);
	pair_counts_init(&histories->branches);
	return histories;
}

static void count_step(struct histories *histories, const struct step *step)
{
	if (!step->count)
		return;
	struct locator *view = &g_array_index(histories->views, struct locator, step->view);
	location_t from = locate(view, step->from), to = locate(view, step->to);
	location_t next = locate(view, step->next);
	/* A source of 0 marks an unused entry, or the place where tracing began. */
	if (step->from && (from | to))
		pair_counts_get(&histories->branches, from, to)->events += step->events;
	/* Like simpleperf, start no range on a return from code that is not recorded. */
	if (to && (from || !step->from) && to <= next && next - to == step->next - step->to) {
		struct pair_counts_entry *range = pair_counts_get(&histories->ranges, to, next);
		range->events += step->events;
		range->samples += step->count;
	}
}

static uint32_t view_of(struct histories *histories, const struct raw_sample *sample)
{
	struct view_numbers_entry *slot =
		view_numbers_get(&histories->view_by_spaces, sample->space, sample->kernel);
	if (!slot->number) {
		struct locator view = {.space = sample->space, .kernel = sample->kernel};
		slot->number = g_array_append_val(histories->views, view)->len;
	}
	return slot->number - 1;
}

void histories_add(struct histories *histories, const struct raw_sample *sample)
{
	if (!sample->branch_count)
		return;
	if (!histories->cache)
		histories->cache = pages_allocate(sizeof(struct step) << CACHE_BITS);
	histories->pairs += sample->branch_count - 1;
	uint32_t view = view_of(histories, sample);
	struct step *cache = histories->cache;
	uint64_t period = sample->period;
	const struct raw_branch *branch = sample->branches, *end = branch + sample->branch_count;
	for (uint64_t next = 0; branch < end; next = branch++->from) {
		uint64_t from = branch->from, to = branch->to;
		uint64_t mixed = (from + (to << 16) + (next << 32) + view) * 0x9e3779b97f4a7c15;
		struct step *step = &cache[mixed >> (64 - CACHE_BITS)];
		if (G_UNLIKELY((step->from ^ from) | (step->to ^ to) | (step->next ^ next) |
			       (step->view ^ view) | (step->count == UINT32_MAX))) {
			count_step(histories, step);
			*step = (struct step){from, to, next, view, 0, 0};
		}
		step->count++;
		step->events += period;
	}
}

void histories_finish(struct histories *histories, const struct machine *machine,
		      struct profile *profile)
{
	for (size_t i = 0; histories->cache && i < 1 << CACHE_BITS; i++)
		count_step(histories, &histories->cache[i]);
	TABLE_FOREACH(entry, &histories->branches) {
		struct branch_count branch = {entry->from, entry->to, entry->events};
		g_array_append_val(profile->branches, branch);
	}
	uint64_t dropped = histories->pairs;
	TABLE_FOREACH(entry, &histories->ranges) {
		struct range_count range = {
			.first = entry->from, .last = entry->to, .count = entry->events};
		if (!stretch_check(machine, &range))
			continue;
		g_array_append_val(profile->ranges, range);
		dropped -= entry->samples;
	}
	profile->stats.loss[LOSS_BRANCH_PAIRS] += dropped;

	g_aligned_free(histories->cache);
	g_array_unref(histories->views);
	view_numbers_clear(&histories->view_by_spaces);
	pair_counts_clear(&histories->ranges);
	pair_counts_clear(&histories->branches);
	g_free(histories);
}
