#include "exporter/autofdo/summary.h"

#include "core/base/array.h"

static const uint32_t shares[SUMMARY_CUTOFFS] = {10000,	 100000, 200000, 300000, 400000, 500000,
						 600000, 700000, 800000, 900000, 950000, 990000,
						 999000, 999900, 999990, 999999};

/* Lists the counts but for the many zeros, and returns the number of all. */
static uint64_t list_counts(const GPtrArray *functions, GArray *counts)
{
	uint64_t lines = 0;
	for (size_t i = 0; i < functions->len; i++) {
		const struct sample_function *function = g_ptr_array_index(functions, i);
		for (size_t j = 0; j < function->lines->len; j++) {
			const struct sample_line *line = g_ptr_array_index(function->lines, j);
			if (line->count)
				g_array_append_val(counts, line->count);
		}
		lines += function->lines->len + list_counts(function->inlinees, counts);
	}
	return lines;
}

static int largest_first(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)right, *(const uint64_t *)left);
}

static void find_cutoffs(struct profile_summary *summary, const GArray *sorted)
{
	const uint64_t *counts = (const uint64_t *)sorted->data;
	uint64_t sum = 0, least = 0, taken = 0;
	for (size_t i = 0; i < SUMMARY_CUTOFFS; i++) {
		uint64_t wanted = (unsigned __int128)summary->total * shares[i] / 1000000;
		/* Lines of equal count are taken together. */
		while (taken < sorted->len && (sum < wanted || (taken && counts[taken] == least))) {
			least = counts[taken++];
			sum += least;
		}
		summary->cutoffs[i] = (struct summary_cutoff){shares[i], least, taken};
	}
}

static struct profile_summary summarize(const GPtrArray *functions)
{
	g_autoptr(GArray) counts = ARRAY_OF(uint64_t);
	uint64_t lines = list_counts(functions, counts);
	g_array_sort(counts, largest_first);

	struct profile_summary summary = {.lines = lines, .functions = functions->len};
	ARRAY_FOREACH(uint64_t, count, counts) {
		summary.total += *count;
		summary.largest_count = MAX(summary.largest_count, *count);
	}
	for (size_t i = 0; i < functions->len; i++) {
		const struct sample_function *function = g_ptr_array_index(functions, i);
		summary.largest_head = MAX(summary.largest_head, function->head);
	}
	find_cutoffs(&summary, counts);
	return summary;
}

static void merge_contexts(const GPtrArray *contexts, struct sample_profile *merged)
{
	for (size_t i = 0; i < contexts->len; i++) {
		const struct sample_function *context = g_ptr_array_index(contexts, i);
		struct sample_function *function =
			sample_profile_function(merged, NULL, (struct sample_site){0},
						sample_profile_name(merged, context->name));
		function->head += context->head;
		for (size_t j = 0; j < context->lines->len; j++) {
			const struct sample_line *line = g_ptr_array_index(context->lines, j);
			sample_profile_line(merged, function, line->site)->count += line->count;
		}
		merge_contexts(context->inlinees, merged);
	}
}

struct profile_summary summary_of(const struct sample_profile *samples)
{
	if (!samples->has_contexts)
		return summarize(samples->functions);
	/* Spread over many contexts, counts are small, and too much would pass for hot. */
	g_autoptr(SampleProfile) merged = sample_profile_new();
	merge_contexts(samples->functions, merged);
	return summarize(merged->functions);
}
