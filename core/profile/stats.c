#include "core/profile/stats.h"

void stats_add(struct stats *sum, const struct stats *more)
{
	sum->trace_bytes += more->trace_bytes;
	sum->instructions += more->instructions;
	sum->samples += more->samples;
	sum->gaps += more->gaps;
	for (int kind = 0; kind < LOSS_KINDS; kind++)
		sum->loss[kind] += more->loss[kind];
	for (int kind = 0; kind < SKIP_KINDS; kind++)
		sum->skipped[kind] += more->skipped[kind];
}

void stats_count_undecoded(struct stats *stats, uint64_t bytes, bool is_whole)
{
	stats->loss[LOSS_BAD_PACKET] += is_whole && bytes;
	*(is_whole ? &stats->skipped[SKIP_BAD_PACKET] : &stats->loss[LOSS_UNSYNCED]) += bytes;
}

enum loss skip_cause(enum skip skip)
{
	static const enum loss causes[SKIP_KINDS] = {[SKIP_OVERFLOW] = LOSS_OVERFLOW,
						     [SKIP_BAD_PACKET] = LOSS_BAD_PACKET,
						     [SKIP_UNMAPPED] = LOSS_UNMAPPED,
						     [SKIP_MISSING_CODE] = LOSS_MISSING_CODE};
	return causes[skip];
}

uint64_t stats_bytes_lost_to(const struct stats *stats, enum loss loss)
{
	if (loss == LOSS_MISSING_TRACE || loss == LOSS_UNSYNCED || loss == LOSS_UNKNOWN_SOURCE)
		return stats->loss[loss];
	for (int skip = 0; skip < SKIP_KINDS; skip++)
		if (skip_cause(skip) == loss)
			return stats->skipped[skip];
	return 0;
}

uint64_t stats_bytes_lost(const struct stats *stats)
{
	uint64_t bytes = 0;
	for (int loss = 0; loss < LOSS_KINDS; loss++)
		bytes += stats_bytes_lost_to(stats, loss);
	return bytes;
}

double stats_share_of_trace(const struct stats *stats, uint64_t bytes)
{
	double all = (double)stats->trace_bytes + (double)stats->loss[LOSS_MISSING_TRACE];
	return (double)bytes < all ? (double)bytes / all : bytes > 0;
}
