/* Our own engine, for AArch64 code under ETMv4 and ETE. */
#pragma once

#include "decoder/coresight/schedule.h"

/* Drives a walk that has just begun. Returns NULL, or what it met and cannot take. */
const char *etm_native_decode(const struct etm_session *session, const struct chunk *chunk,
			      const GArray *intervals, struct walk *walk);

/* Likewise through packets from mid-stream, to count how often they contradict the walk's code. */
uint64_t etm_native_mismatches(const struct etm_session *session, struct etm_parser packets,
			       struct walk *walk);
