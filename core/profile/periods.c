#include "core/profile/periods.h"

static uint64_t mean_period(const struct profile *profile)
{
	return profile->stats.samples ? MAX(profile->periods / profile->stats.samples, 1) : 1;
}

/* A sum refuses what saturates here. */
static void multiply(uint64_t *count, uint64_t period)
{
	if (!g_uint64_checked_mul(count, *count, period))
		*count = UINT64_MAX;
}

void periods_multiply(struct profile *profile)
{
	if (!profile->periods)
		return;
	uint64_t period = mean_period(profile);
	ARRAY_FOREACH(struct range_count, range, profile->ranges)
		multiply(&range->count, period);
	ARRAY_FOREACH(struct branch_count, branch, profile->branches)
		multiply(&branch->count, period);
}

/*
 * Each row passes its remainder on to the next, so that many light rows weigh what they should.
 * Those that come to nothing are removed. `events` and `count` are offsets in a row.
 */
static void divide(GArray *rows, size_t events, size_t count, uint64_t period)
{
	size_t size = g_array_get_element_size(rows), kept = 0;
	unsigned __int128 left = period / 2;
	for (size_t i = 0; i < rows->len; i++) {
		char *row = rows->data + i * size;
		left += G_STRUCT_MEMBER(uint64_t, row, events);
		if (left < period)
			continue;
		G_STRUCT_MEMBER(uint64_t, row, count) = left / period;
		left %= period;
		memmove(rows->data + kept++ * size, row, size);
	}
	g_array_set_size(rows, kept);
}

void periods_divide(struct profile *profile)
{
	if (!profile->periods)
		return;
	size_t runs = offsetof(struct range_count, count);
	size_t taken = offsetof(struct branch_count, count);
	divide(profile->ranges, runs, runs, mean_period(profile));
	divide(profile->branches, taken, taken, mean_period(profile));
}

void periods_weigh_samples(struct profile *profile)
{
	if (profile->periods)
		divide(profile->samples, offsetof(struct sample_count, period),
		       offsetof(struct sample_count, count), mean_period(profile));
}
