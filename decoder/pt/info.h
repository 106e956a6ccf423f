/* How Intel PT was set up, from the recording's AUXTRACE_INFO record and its event. */
#pragma once

#include "decoder/perf/switches.h"

struct pt_info {
	struct time_conversion clock; /* valid if the trace's time compares with the records' */
	enum switch_mode switch_mode;
	bool is_snapshot;
	bool compresses_returns, counts_cycles;

	unsigned mtc_shift;			 /* an MTC packet counts 2^shift crystal ticks */
	uint32_t tsc_numerator, tsc_denominator; /* TSC ticks per crystal tick; 0 if unknown */
	unsigned nominal_ratio;			 /* the TSC's frequency in 100 MHz */

	const char *filter; /* lies in the recording; "" if there is none */
};

bool pt_info_read(const struct recording *recording, struct pt_info *info, GError **error);
