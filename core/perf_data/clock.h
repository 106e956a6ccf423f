/* The two clocks of a recording. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The time of side-band records: nanoseconds, or the record's number where records carry none. */
typedef uint64_t kernel_time_t;

/* A timestamp inside the trace, in the trace hardware's own ticks. */
typedef uint64_t trace_time_t;

struct time_conversion {
	bool valid;
	uint64_t shift, multiplier, zero;
	uint64_t epoch, mask; /* widen a counter of fewer than 64 bits */
};

static inline kernel_time_t kernel_time_of(const struct time_conversion *clock, trace_time_t time)
{
	uint64_t ticks = clock->epoch + ((time - clock->epoch) & clock->mask);
	return clock->zero +
	       (uint64_t)((unsigned __int128)ticks * clock->multiplier >> clock->shift);
}
