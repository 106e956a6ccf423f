#include "exporter/stacks/prune.h"

enum {
	PROTECTED_PART = 100, /* a call that holds 1/100 of its thread is never negligible */
	BITS_PER_ROUND = 2,
	NEVER = WEIGHT_BITS + 1,
};

static uint64_t weight(const struct sample *sample)
{
	return sample->values[VALUE_COUNT];
}

static struct sample *sample_at(const struct stacks *stacks, size_t index)
{
	return &g_array_index(stacks->samples, struct sample, index);
}

static void merge_light_lines(struct pruner *pruner, struct summer *summer, size_t first)
{
	struct stacks *stacks = pruner->stacks;
	size_t end = summer->used;
	summer_begin(summer, first);
	for (size_t i = first; i < end; i++) {
		struct sample sample = *sample_at(stacks, i);
		if (g_bit_storage(weight(&sample)) <= pruner->light_bits) {
			const struct place *place = places_at(&stacks->places, sample.place);
			stacks->pruning.without_lines += place->has_line ? weight(&sample) : 0;
			sample.place = place->without_lines;
		}
		summer_add(summer, sample);
	}
}

void pruner_end_caller(struct pruner *pruner, struct summer *summer)
{
	for (size_t i = summer->first; i < summer->used; i++) {
		uint64_t amount = weight(sample_at(pruner->stacks, i));
		pruner->stacks->pruning.total += amount;
		pruner->with_bits[g_bit_storage(amount)]++;
		pruner->light += g_bit_storage(amount) <= pruner->light_bits;
	}
	pruner->seen += summer->used - summer->first;
	if (pruner->seen > pruner->budget) {
		/* Half of the budget is for lines. Later samples can only raise the bar. */
		while (pruner->seen - pruner->light > pruner->budget / 2)
			pruner->light += pruner->with_bits[++pruner->light_bits];
		merge_light_lines(pruner, summer, summer->first);
	}
	summer_begin(summer, summer->used);
}

/* Of all that ran under each caller. */
static uint64_t *weigh_callers(const struct stacks *stacks, size_t sample_count)
{
	uint64_t *weights = g_new0(uint64_t, stacks->callers->len);
	for (size_t i = 0; i < sample_count; i++)
		weights[sample_at(stacks, i)->caller] += weight(sample_at(stacks, i));
	for (uint32_t i = stacks->callers->len; i--;)
		if (!stacks_is_root(stacks, i))
			weights[stacks_caller(stacks, i)->parent] += weights[i];
	return weights;
}

/*
 * A call is negligible if its weight has few bits. It keeps its own call site, so that the function
 * which made it keeps its cumulative total, and the callers within it are pruned. Returns for each
 * caller how many bits must count as few for it to be pruned.
 */
static uint8_t *grade_callers(const struct stacks *stacks, size_t sample_count)
{
	uint64_t *weights = weigh_callers(stacks, sample_count);
	uint8_t *grades = g_malloc0(stacks->callers->len);
	uint64_t protected_weight = 0;
	for (uint32_t i = 0; i < stacks->callers->len; i++) {
		uint32_t parent = stacks_caller(stacks, i)->parent;
		if (parent == i)
			protected_weight = weights[i] / PROTECTED_PART;
		grades[i] =
			weights[parent] < protected_weight ? g_bit_storage(weights[parent]) : NEVER;
		if (parent != i)
			grades[i] = MIN(grades[i], grades[parent]);
	}
	g_free(weights);
	return grades;
}

/* The first child of a negligible call becomes the "[pruned]" that stands for all within it. */
static void prune_callers(struct stacks *stacks, struct summer *summer, const uint8_t *grades,
			  unsigned bits)
{
	uint32_t pruned = places_named(&stacks->places, "[pruned]");
	g_autofree uint32_t *destinations = g_new(uint32_t, stacks->callers->len);
	for (uint32_t i = 0, kept = 0; i < stacks->callers->len; i++) {
		struct caller *caller = &g_array_index(stacks->callers, struct caller, i);
		bool is_pruned = grades[i] <= bits;
		bool is_first = caller->parent + 1 == i && grades[caller->parent] > bits;
		destinations[i] = kept = !is_pruned || is_first ? i : kept;
		caller->place = is_pruned ? pruned : caller->place;
	}
	size_t end = summer->used;
	summer_begin(summer, 0);
	stacks->pruning.without_callers = 0;
	for (size_t i = 0; i < end; i++) {
		struct sample sample = *sample_at(stacks, i);
		if (grades[sample.caller] <= bits)
			stacks->pruning.without_callers += weight(&sample);
		sample.caller = destinations[sample.caller];
		summer_add(summer, sample);
	}
}

static void prune_light_calls(struct pruner *pruner, struct summer *summer)
{
	struct stacks *stacks = pruner->stacks;
	g_autofree uint8_t *grades = grade_callers(stacks, summer->used);
	size_t with_grade[NEVER + 1] = {0}, untouched = summer->used;
	for (size_t i = 0; i < summer->used; i++)
		with_grade[grades[sample_at(stacks, i)->caller]]++;

	unsigned last_bits = g_bit_storage(stacks->pruning.total / PROTECTED_PART);
	for (unsigned bits = 1; summer->used > pruner->budget; bits++) {
		untouched -= with_grade[bits];
		if (bits % BITS_PER_ROUND)
			continue;
		/* A round that cannot be enough would only be redone by the next. */
		if (untouched <= pruner->budget || bits >= last_bits)
			prune_callers(stacks, summer, grades, bits);
		if (bits >= last_bits)
			return;
	}
}

void pruner_finish(struct pruner *pruner, struct summer *summer)
{
	if (pruner->seen > pruner->budget)
		merge_light_lines(pruner, summer, 0);
	if (summer->used > pruner->budget)
		prune_light_calls(pruner, summer);
}
