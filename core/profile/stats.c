#include "core/profile/stats.h"

void stats_add(struct stats *sum, const struct stats *more)
{
	sum->trace_bytes += more->trace_bytes;
	sum->instructions += more->instructions;
	sum->samples += more->samples;
	sum->gaps += more->gaps;
	for (int kind = 0; kind < LOSS_KINDS; kind++)
		sum->loss[kind] += more->loss[kind];
}
