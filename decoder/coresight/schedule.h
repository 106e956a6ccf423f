/*
 * Which moment's mappings apply to which bytes of a piece. Mostly one moment serves it whole. Where
 * code was replaced while it was written, as by an exec, its packets are searched for the place.
 */
#pragma once

#include "decoder/coresight/session.h"

struct period {
	size_t end; /* in the piece's bytes */
	kernel_time_t time;
};

/* Fills `periods`, an array of struct period, with at least one. */
void schedule_piece(const struct session *session, const struct piece *piece, GArray *periods);
