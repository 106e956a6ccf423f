/*
 * The timestamp counter between TSC packets. MTC packets count a slower crystal clock, which TMA
 * ties to it, and CYC packets count the core's cycles since either.
 */
#pragma once

#include "decoder/pt/info.h"
#include "decoder/pt/packets.h"

struct pt_timer {
	const struct pt_info *info;
	trace_time_t anchor; /* at the last TSC, MTC or CBR; 0 before the first TSC */
	uint64_t cycles;     /* since then */
	unsigned core_ratio;

	trace_time_t crystal_start; /* 0 until a TMA follows the TSC */
	uint64_t crystal_ticks;	    /* since then */
	uint32_t crystal, crystal_mask;
};

/* Ignores packets that say nothing of time. */
void pt_timer_update(struct pt_timer *timer, const struct pt_item *item);

/* Appends the packets that bring another decoder's clock to the last TSC, MTC or CBR. */
void pt_timer_write(const struct pt_timer *timer, GByteArray *packets);

/* The low 56 bits, or 0 if unknown. */
trace_time_t pt_timer_now(const struct pt_timer *timer);
