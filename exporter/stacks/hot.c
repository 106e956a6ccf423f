/*
 * Chooses the functions whose instructions are told apart, for a viewer's disassembly. That takes
 * several times as many samples as their lines do, so in a large profile only hot ones can be.
 */
#include "exporter/common/diagnosis.h"
#include "exporter/stacks/stacks.h"

enum {
	HOT_PERCENT = 1,	   /* with this much, a function is always chosen */
	BYTES_PER_INSTRUCTION = 4, /* roughly */
};

DEFINE_TABLE(function_loads, location_t, start, double weight; size_t samples);

static void add_load(struct function_loads *loads, struct places *places, location_t location,
		     double weight, size_t samples)
{
	struct function_loads_entry *load =
		function_loads_get(loads, places_function_start(places, location));
	load->weight += weight;
	load->samples += samples;
}

static int compare_loads(const void *left, const void *right)
{
	const struct function_loads_entry *a = left, *b = right;
	return COMPARE(b->weight, a->weight) ?: COMPARE(a->start, b->start);
}

void choose_hot_functions(struct places *places, const struct profile *profile, size_t room)
{
	struct function_loads loads;
	function_loads_init(&loads);
	ARRAY_FOREACH(const struct range_count, range, profile->context_ranges)
		add_load(&loads, places, range->first, bytes_run(range),
			 (range->last - range->first) / BYTES_PER_INSTRUCTION + 1);
	ARRAY_FOREACH(const struct sample_count, sample, profile->context_samples)
		add_load(&loads, places, sample->at, (double)sample_cost(sample), 0);
	g_autoptr(GArray) ranked = ARRAY_OF(struct function_loads_entry);
	double total = 0;
	TABLE_FOREACH(load, &loads) {
		g_array_append_vals(ranked, load, 1);
		total += load->weight;
	}
	function_loads_clear(&loads);
	g_array_sort(ranked, compare_loads);
	size_t used = 0;
	ARRAY_FOREACH(const struct function_loads_entry, load, ranked) {
		used += MAX(load->samples, 1);
		if (used > room && 100 * load->weight < HOT_PERCENT * total)
			break;
		places_tell_instructions_apart(places, load->start);
	}
}
