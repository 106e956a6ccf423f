#include "decoder/stacks/pace.h"

#include "decoder/stacks/effects.h"

/* About a minute. Only damage puts more between two timestamps of code that runs. */
#define LONGEST_INTERVAL (UINT64_C(1) << 36)

/* A step's effect is about to be read anyway, and its details are not. */
static uint64_t instructions_until(const struct pace *pace, size_t until)
{
	uint64_t instructions = 0;
	for (size_t step = pace->until; step < until; step++) {
		const struct run *run = pace->segment->steps[step];
		const struct effect *effect = run->note;
		instructions +=
			G_LIKELY(effect) ? effect->instructions : run->details->instructions;
	}
	return instructions;
}

/* The rate is rounded up, so that the line reaches the whole amount. */
static void rise(struct slope *slope, const struct pace *pace, size_t until, uint64_t amount)
{
	uint64_t instructions = amount ? instructions_until(pace, until) : 0;
	unsigned __int128 scaled = (unsigned __int128)amount << RATE_FRACTION_BITS;
	slope->until = until;
	slope->rate = instructions ? (scaled + instructions - 1) / instructions : 0;
}

static void level_off(struct slope *slope, const struct segment *segment, uint64_t position)
{
	*slope = (struct slope){segment->step_count, position, slope_at(slope, position), 0};
}

static void advance_cycles(struct pace *pace, uint64_t position)
{
	const struct segment *segment = pace->segment;
	level_off(&pace->cycles, segment, position);
	if (pace->next_tick == segment->tick_count)
		return;
	const struct tick *tick = &segment->ticks[pace->next_tick++];
	rise(&pace->cycles, pace, tick->step, tick->cycles);
}

static void advance_time(struct pace *pace, uint64_t position)
{
	const struct segment *segment = pace->segment;
	level_off(&pace->time, segment, position);
	if (pace->next_stamp == segment->stamp_count)
		return;
	const struct stamp *stamp = &segment->stamps[pace->next_stamp++];
	uint64_t amount = stamp->time - pace->time.base;
	if (stamp->step <= segment->step_count) /* else an error has dropped those steps */
		rise(&pace->time, pace, stamp->step, amount < LONGEST_INTERVAL ? amount : 0);
}

void pace_advance(struct pace *pace, uint64_t position)
{
	if (pace->cycles.until == pace->until)
		advance_cycles(pace, position);
	if (pace->time.until == pace->until)
		advance_time(pace, position);
	pace->until = MIN(pace->cycles.until, pace->time.until);
}

void pace_begin(struct pace *pace, const struct segment *segment, uint64_t position)
{
	*pace = (struct pace){segment, .time.base = segment->time};
	if (segment->stamp_count) {
		pace->time.base = segment->stamps->time;
		pace->next_stamp = !segment->stamps->step;
	}
	pace_advance(pace, position);
}
