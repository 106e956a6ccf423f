#include "exporter/stacks/calibration.h"

#include "exporter/stacks/extents.h"

enum {
	MAX_ROUNDS = 1000,
	MAX_WORK = 200 << 20, /* samples and extents, over all rounds */
};

static uint32_t key_of(struct calibration *calibration, const struct frame *frame)
{
	struct function_set_entry *slot =
		function_set_get(&calibration->keys, frame->function, frame->caller != NULL);
	return slot - calibration->keys.entries;
}

static const uint32_t *functions_of(void *self, G_GNUC_UNUSED uint32_t caller, uint32_t place)
{
	struct calibration *calibration = self;
	const struct places *places = &calibration->stacks->places;
	place = places_at(places, place)->without_lines;
	if (place >= calibration->by_place->len)
		g_array_set_size(calibration->by_place, places->list->len);
	uint32_t *start = &g_array_index(calibration->by_place, uint32_t, place);
	if (!*start) {
		*start = calibration->lists->len + 1;
		for (const struct frame *frame = places_at(places, place)->frame; frame;
		     frame = frame->caller)
			g_array_append_vals(calibration->lists,
					    &(uint32_t){key_of(calibration, frame)}, 1);
		g_array_append_vals(calibration->lists, &(uint32_t){0}, 1);
	}
	return &g_array_index(calibration->lists, uint32_t, *start - 1);
}

/* Fills in the inclusive weight of each key, and returns the total. */
static double sum_extents(const GArray *extents, const double *weights, size_t count, GArray *sums)
{
	double *before = g_new(double, count + 1);
	before[0] = 0;
	for (size_t i = 0; i < count; i++)
		before[i + 1] = before[i] + weights[i];
	memset(sums->data, 0, sums->len * sizeof(double));
	ARRAY_FOREACH(const struct key_extent, extent, extents)
		g_array_index(sums, double, extent->key) +=
			before[extent->end] - before[extent->first];
	double total = before[count];
	g_free(before);
	return total;
}

static bool totals_cover_all(const struct profile *profile)
{
	ARRAY_FOREACH(const struct range_count, range, profile->context_ranges)
		if (!profile_thread(profile, range->context)->instructions)
			return false;
	return true;
}

static void take_exact_targets(struct calibration *calibration, const struct profile *profile)
{
	struct places *places = &calibration->stacks->places;
	g_autofree bool *is_exact = g_new0(bool, calibration->targets->len);
	ARRAY_FOREACH(const struct function_total, total, profile->function_totals) {
		uint32_t key = key_of(calibration, places_outermost(places, total->function));
		if (key >= calibration->targets->len)
			continue;
		double *target = &g_array_index(calibration->targets, double, key);
		*target = MIN((is_exact[key] ? *target : 0) + (double)total->inclusive,
			      calibration->total);
		is_exact[key] = true;
	}
}

void calibration_init(struct calibration *calibration, struct stacks *stacks, const double *weights,
		      const struct profile *estimated)
{
	*calibration =
		(struct calibration){stacks, .lists = ARRAY_OF(uint32_t),
				     .by_place = ARRAY_OF(uint32_t), .targets = ARRAY_OF(double)};
	function_set_init(&calibration->keys);
	g_autoptr(GArray) extents = stacks_extents(stacks, functions_of, calibration);
	g_array_set_size(calibration->targets, calibration->keys.used + 1);
	calibration->total =
		sum_extents(extents, weights, stacks->samples->len, calibration->targets);
	if (estimated && totals_cover_all(estimated))
		take_exact_targets(calibration, estimated);
}

void calibration_clear(struct calibration *calibration)
{
	function_set_clear(&calibration->keys);
	g_array_unref(calibration->lists);
	g_array_unref(calibration->by_place);
	g_array_unref(calibration->targets);
}

/* Returns the key that is furthest off, among those that have samples and are not given up. */
static uint32_t find_worst(const GArray *targets, const GArray *sums, const bool *is_stuck,
			   double *largest)
{
	uint32_t worst = 0;
	double worst_error = *largest = 0;
	for (uint32_t key = 1; key < targets->len; key++) {
		double error =
			ABS(g_array_index(sums, double, key) - g_array_index(targets, double, key));
		*largest = MAX(*largest, error);
		if (error > worst_error && !is_stuck[key]) {
			worst_error = error;
			worst = key;
		}
	}
	return worst;
}

/*
 * Fitting the strata afterwards undoes part of a change, and all of it where a stratum lies wholly
 * under the key. So the step goes by the weight that can move. False if none can.
 */
static bool move_towards(struct strata *strata, const GArray *samples, const GArray *extents,
			 uint32_t key, double change, double *weights)
{
	double *under = g_new0(double, strata->list->len);
	ARRAY_FOREACH(const struct key_extent, extent, extents)
		for (size_t i = extent->first; extent->key == key && i < extent->end; i++)
			under[strata_find(strata,
					  g_array_index(samples, struct sample, i).place)] +=
				weights[i];
	double slope = 0;
	for (uint32_t i = 0; i < strata->list->len; i++)
		slope += under[i] * (1 - under[i] / sample_weight(strata_at(strata, i)->totals));
	g_free(under);
	if (slope < ABS(change) / 16)
		return false;
	double step = MIN(ABS(change) / slope, 1), factor = change > 0 ? 1 + step : 1 / (1 + step);
	ARRAY_FOREACH(const struct key_extent, extent, extents)
		for (size_t i = extent->first; extent->key == key && i < extent->end; i++)
			weights[i] *= factor;
	strata_fit(strata, samples, weights);
	return true;
}

double calibration_adjust(struct calibration *calibration, struct strata *strata, double *weights,
			  double tolerance)
{
	const GArray *samples = calibration->stacks->samples, *targets = calibration->targets;
	g_autoptr(GArray) extents = stacks_extents(calibration->stacks, functions_of, calibration);
	g_autoptr(GArray) sums = g_array_set_size(ARRAY_OF(double), targets->len);
	g_autoptr(GArray) stuck = g_array_set_size(ARRAY_OF(bool), targets->len);
	bool *is_stuck = (bool *)stuck->data;
	for (size_t rounds = MIN(MAX_ROUNDS, MAX_WORK / (samples->len + extents->len + 1));;
	     rounds--) {
		sum_extents(extents, weights, samples->len, sums);
		double largest;
		uint32_t key = find_worst(targets, sums, is_stuck, &largest);
		double change =
			g_array_index(targets, double, key) - g_array_index(sums, double, key);
		if (!rounds || ABS(change) <= tolerance * calibration->total)
			return largest / calibration->total;
		is_stuck[key] = !move_towards(strata, samples, extents, key, change, weights);
	}
}
