/*
 * Which moment's mappings apply to which bytes of a chunk. Mostly one moment serves it whole. Where
 * code was replaced while it was written, as by an exec, timestamps and AUX records bound the time
 * of each of its windows. If several versions of the code lie within those bounds, the window gets
 * the one that its packets fit best.
 */
#pragma once

#include "decoder/coresight/engines.h"

/*
 * Returns an array of struct etm_interval, and borrows the walk for trials. Where the file is cut
 * short and lacks the chunk's side band, the intervals end with the last window that fits the known
 * code.
 */
GArray *schedule_chunk(const struct etm_session *session, const struct chunk *chunk,
		       struct walk *walk);
