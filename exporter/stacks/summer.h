/*
 * Sums samples that arrive one caller at a time, without hashing: of a place's samples, only the
 * latest can have the current caller.
 */
#pragma once

#include "exporter/stacks/stacks.h"

struct summer {
	GArray *samples;       /* it may be longer than `used` until the summer is finished */
	size_t first, used;    /* the current caller's samples lie between these */
	uint64_t first_serial; /* of `first`; samples are numbered from 1 as they are made */
	GArray *latest;	       /* of uint64_t, by place: a serial number, or 0 */
};

/* It writes over `samples` from the start, and so can read ahead in the same array. */
static inline struct summer summer_over(GArray *samples)
{
	return (struct summer){samples, .first_serial = 1, .latest = ARRAY_OF(uint64_t)};
}

static inline void summer_finish(struct summer *summer)
{
	g_array_set_size(summer->samples, summer->used);
	g_array_unref(summer->latest);
}

/* Begins another caller, whose samples go at `index`. */
static inline void summer_begin(struct summer *summer, size_t index)
{
	summer->first_serial += summer->used - summer->first;
	summer->first = summer->used = index;
}

/* Returns the values of the current caller's sample at `place`, which start at 0. */
static inline uint64_t *summer_values(struct summer *summer, uint32_t caller, uint32_t place)
{
	enum {
		GROWTH = 1024
	};
	if (G_UNLIKELY(place >= summer->latest->len))
		g_array_set_size(summer->latest, place + GROWTH);
	uint64_t *latest = &g_array_index(summer->latest, uint64_t, place);
	if (*latest < summer->first_serial) {
		if (G_UNLIKELY(summer->used == summer->samples->len))
			g_array_set_size(summer->samples, summer->used + GROWTH);
		*latest = summer->first_serial + summer->used - summer->first;
		g_array_index(summer->samples, struct sample, summer->used++) =
			(struct sample){caller, place, {0}};
	}
	size_t index = summer->first + *latest - summer->first_serial;
	return g_array_index(summer->samples, struct sample, index).values;
}

/* Adds a sample, and begins its caller if that is not the current one. */
static inline void summer_add(struct summer *summer, struct sample sample)
{
	if (summer->used > summer->first &&
	    g_array_index(summer->samples, struct sample, summer->first).caller != sample.caller)
		summer_begin(summer, summer->used);
	uint64_t *values = summer_values(summer, sample.caller, sample.place);
	for (int kind = 0; kind < VALUE_KINDS; kind++)
		values[kind] += sample.values[kind];
}
