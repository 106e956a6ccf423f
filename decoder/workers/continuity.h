/*
 * Judges whether a trace shows every thread from its start to its end. Little in a recording says
 * that it was strobed, filtered or started late, but the breaks in its flow do.
 */
#pragma once

#include "decoder/graph/path.h"

struct continuity;

struct continuity *continuity_new(const struct machine *machine);

/* Takes each thread's segments in order, once they have their `join`, each with the one before. */
void continuity_add(struct continuity *continuity, const struct segment *before,
		    const struct segment *segment);

/* Frees it, and returns whether the flow was unbroken. */
bool continuity_finish(struct continuity *continuity);
