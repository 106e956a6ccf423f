/*
 * The cycles and the time at each instruction of a segment. The trace gives them at some steps, and
 * the instructions in between share them equally. Nothing passes outside a segment, so the time in
 * which a thread was switched out is no code's.
 */
#pragma once

#include "decoder/graph/path.h"

enum {
	/* Time is summed with a fraction, so that no rounding depends on how blocks form runs. */
	TIME_FRACTION_BITS = 16,
	RATE_FRACTION_BITS = 32,
};

/* What some instructions took. */
struct duration {
	uint64_t cycles;
	uint64_t time; /* in nanoseconds, with that fraction */
};

static inline uint64_t duration_nanoseconds(struct duration duration)
{
	return (duration.time + (1 << (TIME_FRACTION_BITS - 1))) >> TIME_FRACTION_BITS;
}

static inline void duration_add(struct duration *sum, struct duration more)
{
	*sum = (struct duration){sum->cycles + more.cycles, sum->time + more.time};
}

/* A counter, as a line over the number of instructions. */
struct slope {
	size_t until; /* the step at which the next line starts */
	uint64_t from, base;
	unsigned __int128 rate; /* per instruction */
};

static inline uint64_t slope_at(const struct slope *slope, uint64_t position)
{
	return slope->base +
	       (uint64_t)((position - slope->from) * slope->rate >> RATE_FRACTION_BITS);
}

static inline uint64_t slope_rise(const struct slope *slope, uint64_t from, uint64_t to)
{
	return slope_at(slope, to) - slope_at(slope, from);
}

struct pace {
	const struct segment *segment;
	size_t until; /* the step before which pace_advance is due; at most the segment's end */
	size_t next_tick, next_stamp;
	struct slope cycles, time;
};

/* A position is a count of instructions, from any start. */
void pace_begin(struct pace *pace, const struct segment *segment, uint64_t position);
void pace_advance(struct pace *pace, uint64_t position);

/* The time of each instruction up to the next advance, as in struct duration. */
static inline uint64_t pace_time_each(const struct pace *pace)
{
	const unsigned excess = RATE_FRACTION_BITS - TIME_FRACTION_BITS;
	return (pace->time.rate + (1 << (excess - 1))) >> excess;
}
