/* The reference engine: OpenCSD decodes, and its ranges drive the walk. One per worker. */
#pragma once

#include "decoder/coresight/schedule.h"

struct etm_reference;

struct etm_reference *etm_reference_new(const struct etm_session *session);
void etm_reference_free(struct etm_reference *reference);

/* Drives a walk that has just begun. Fails only if OpenCSD refuses how trace was set up. */
bool etm_reference_decode(struct etm_reference *reference, const struct chunk *chunk,
			  const GArray *intervals, struct walk *walk, GError **error);
