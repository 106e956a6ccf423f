#include "exporter/stacks/strata.h"

void strata_init(struct strata *strata, const struct places *places)
{
	*strata = (struct strata){ARRAY_OF(struct stratum), ARRAY_OF(uint32_t), .places = places};
	stratum_numbers_init(&strata->by_functions);
}

void strata_clear(struct strata *strata)
{
	g_array_unref(strata->list);
	g_array_unref(strata->by_place);
	stratum_numbers_clear(&strata->by_functions);
}

/* This and the next return an index plus 1. */
static uint32_t add_stratum(struct strata *strata, uint32_t place)
{
	g_array_append_vals(strata->list, &(struct stratum){.place = place}, 1);
	return strata->list->len;
}

static uint32_t function_stratum(struct strata *strata, uint32_t place)
{
	const struct frame *frame = places_at(strata->places, place)->frame;
	struct stratum_numbers_entry *slot =
		stratum_numbers_get(&strata->by_functions, frame->function,
				    frame->caller ? frame_outermost(frame)->function : NULL);
	return slot->number = slot->number ?: add_stratum(strata, place);
}

uint32_t strata_add(struct strata *strata, uint32_t place)
{
	uint32_t number = places_at(strata->places, place)->line ? add_stratum(strata, place)
								 : function_stratum(strata, place);
	if (place >= strata->by_place->len)
		g_array_set_size(strata->by_place, strata->places->list->len);
	g_array_index(strata->by_place, uint32_t, place) = number;
	return number - 1;
}

static uint32_t stratum_of(struct strata *strata, const GArray *samples, size_t index)
{
	return strata_find(strata, g_array_index(samples, struct sample, index).place);
}

void strata_fit(struct strata *strata, const GArray *samples, double *weights)
{
	g_autofree double *factors = g_new0(double, strata->list->len);
	for (size_t i = 0; i < samples->len; i++)
		factors[stratum_of(strata, samples, i)] += weights[i];
	for (uint32_t i = 0; i < strata->list->len; i++)
		factors[i] =
			factors[i] ? sample_weight(strata_at(strata, i)->totals) / factors[i] : 0;
	for (size_t i = 0; i < samples->len; i++)
		weights[i] *= factors[stratum_of(strata, samples, i)];
}

/* One total, and the samples' estimates, which are still to share it. */
struct portion {
	uint64_t left;
	double estimates, weights;
	uint32_t samples;
};

static double estimate_of(const struct sample *sample, enum value value, double weight)
{
	return (double)sample->values[value] * weight / sample_weight(sample->values);
}

/* Where no sample has any of a value, their weights share it. */
static void apportion(struct strata *strata, GArray *samples, const double *weights,
		      enum value value)
{
	g_autofree struct portion *portions = g_new0(struct portion, strata->list->len);
	struct sample *all = (struct sample *)samples->data;
	for (size_t i = 0; i < samples->len; i++) {
		uint32_t stratum = stratum_of(strata, samples, i);
		portions[stratum].left = strata_at(strata, stratum)->totals[value];
		portions[stratum].estimates += estimate_of(&all[i], value, weights[i]);
		portions[stratum].weights += weights[i];
		portions[stratum].samples++;
	}
	g_autofree bool *has_estimates = g_new(bool, strata->list->len);
	for (size_t i = 0; i < strata->list->len; i++)
		has_estimates[i] = portions[i].estimates > 0;
	for (size_t i = 0; i < samples->len; i++) {
		uint32_t stratum = stratum_of(strata, samples, i);
		struct portion *portion = &portions[stratum];
		double *rest = has_estimates[stratum] ? &portion->estimates : &portion->weights;
		double own = has_estimates[stratum] ? estimate_of(&all[i], value, weights[i])
						    : weights[i];
		bool takes_rest = !--portion->samples || (own > 0 && own >= *rest);
		uint64_t part = takes_rest ? portion->left
				: own > 0  ? (uint64_t)((double)portion->left * own / *rest + 0.5)
					   : 0;
		all[i].values[value] = MIN(part, portion->left);
		portion->left -= all[i].values[value];
		*rest -= own;
	}
}

void strata_apportion(struct strata *strata, GArray *samples, const double *weights)
{
	/* The count goes last, as the others are scaled by what becomes of it. */
	for (int value = VALUE_KINDS; value--;)
		apportion(strata, samples, weights, value);
}
