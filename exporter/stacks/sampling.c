/*
 * Samples that weigh more than a threshold stay as they are. The lighter ones of each function are
 * laid end to end in the order of the tree, and drawn at even steps from a random start.
 */
#include "exporter/stacks/sampling.h"

#include "exporter/stacks/calibration.h"

/* Shares. A name can stand for several functions, whose errors add up, so these leave room. */
#define TOLERANCE 0.001
#define LARGEST_ERROR 0.0015

enum {
	BISECTIONS = 10
};

/* The samples to draw from. */
struct population {
	const GArray *samples;
	double *weights;
	uint32_t *strata; /* of each */
	size_t stratum_count;
	double total;
};

/* Fills in each stratum's light weight, and returns how many samples the threshold leaves. */
static size_t count_draws(const struct population *all, double threshold, double *light)
{
	memset(light, 0, all->stratum_count * sizeof(*light));
	size_t count = 0;
	for (size_t i = 0; i < all->samples->len; i++) {
		bool is_heavy = all->weights[i] >= threshold;
		count += is_heavy;
		light[all->strata[i]] += is_heavy ? 0 : all->weights[i];
	}
	for (size_t i = 0; i < all->stratum_count; i++)
		count += light[i] ? MAX((size_t)(light[i] / threshold), 1) : 0;
	return count;
}

static double choose_threshold(const struct population *all, size_t budget, double *light)
{
	double low = 0, high = all->total / (double)budget;
	for (; high <= all->total && count_draws(all, high, light) > budget; high *= 2)
		low = high;
	for (int i = 0; i < BISECTIONS; i++) {
		double middle = (low + high) / 2;
		*(count_draws(all, middle, light) > budget ? &low : &high) = middle;
	}
	count_draws(all, high, light);
	return high;
}

/* Evenly spread from 0 to 1, and the same on every run. */
static double scatter(uint64_t number)
{
	return (double)((number + 1) * 0x9e3779b97f4a7c15 >> 11) * 0x1p-53;
}

/* Appends the drawn samples, and sets their weights. */
static void draw(const struct population *all, size_t budget, GArray *drawn, double *weights)
{
	g_autofree double *steps = g_new0(double, all->stratum_count);
	g_autofree double *due = g_new0(double, all->stratum_count);
	double threshold = budget < all->samples->len ? choose_threshold(all, budget, steps) : 0;
	for (size_t i = 0; threshold && i < all->stratum_count; i++) {
		steps[i] /= (double)MAX((size_t)(steps[i] / threshold), 1);
		due[i] = steps[i] * (0.000001 + 0.999998 * scatter(i));
	}
	for (size_t i = 0; i < all->samples->len; i++) {
		double weight = all->weights[i];
		if (weight < threshold) {
			uint32_t stratum = all->strata[i];
			due[stratum] -= weight;
			for (weight = 0; due[stratum] < 0; due[stratum] += steps[stratum])
				weight += steps[stratum];
		}
		weights[drawn->len] = weight;
		if (weight)
			g_array_append_vals(drawn, &g_array_index(all->samples, struct sample, i),
					    1);
	}
}

static struct population weigh(const GArray *samples, struct strata *strata)
{
	struct population all = {samples, g_new(double, samples->len),
				 g_new(uint32_t, samples->len), strata->list->len, 0};
	for (size_t i = 0; i < samples->len; i++) {
		const struct sample *sample = &g_array_index(samples, struct sample, i);
		all.weights[i] = sample_weight(sample->values);
		all.strata[i] = strata_find(strata, sample->place);
	}
	strata_fit(strata, samples, all.weights);
	for (size_t i = 0; i < samples->len; i++)
		all.total += all.weights[i];
	return all;
}

void stacks_sample(struct stacks *stacks, struct strata *strata, size_t budget,
		   const struct profile *estimated)
{
	g_autoptr(GArray) original = stacks->samples;
	struct population all = weigh(original, strata);
	struct calibration calibration;
	calibration_init(&calibration, stacks, all.weights, estimated);
	g_autofree double *weights = g_new(double, original->len);
	stacks->samples = ARRAY_OF(struct sample);
	for (budget = MAX(budget, 2 * all.stratum_count);; budget *= 2) {
		draw(&all, budget, g_array_set_size(stacks->samples, 0), weights);
		stacks->error = calibration_adjust(&calibration, strata, weights, TOLERANCE);
		if (stacks->error <= LARGEST_ERROR || budget >= original->len)
			break;
	}
	stacks->is_sampled = estimated || stacks->samples->len < original->len;
	if (stacks->is_sampled)
		strata_apportion(strata, stacks->samples, weights);
	calibration_clear(&calibration);
	g_free(all.weights);
	g_free(all.strata);
}
