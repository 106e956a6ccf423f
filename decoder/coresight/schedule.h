/*
 * Which moment's mappings apply to which bytes of a piece. Mostly one moment serves it whole. Where
 * code was replaced while it was written, as by an exec, timestamps and AUX records bound the time
 * of each of its windows. If several versions of the code lie within those bounds, the window gets
 * the one that its packets fit best.
 */
#pragma once

#include "decoder/coresight/session.h"

struct period {
	size_t end; /* in the piece's bytes */
	kernel_time_t time;
};

/*
 * Fills `periods`, an array of struct period, and borrows the walk for trials. Where a cut has
 * taken the piece's records, the periods end with the last window that fits the known code.
 */
void schedule_piece(const struct session *session, const struct piece *piece, struct walk *walk,
		    GArray *periods);
