/* The two engines. Each drives a walk that has just begun through a chunk's intervals. */
#pragma once

#include "decoder/coresight/session.h"

/* Part of a chunk, with the moment whose mappings apply to it. */
struct etm_interval {
	size_t end; /* in the chunk's bytes */
	kernel_time_t time;
};

/* native.c, for AArch64 code under ETMv4 and ETE. Returns NULL, or what it met and cannot take. */
const char *etm_native_decode(const struct etm_session *session, const struct chunk *chunk,
			      const GArray *intervals, struct walk *walk);

/* Decodes packets from mid-stream, and counts how often they contradict the walk's code. */
uint64_t etm_native_mismatches(const struct etm_session *session, struct etm_parser packets,
			       struct walk *walk);

/* reference.c, in which OpenCSD decodes. Each worker has its own. */
struct etm_reference *etm_reference_new(const struct etm_session *session);
void etm_reference_free(void *pointer);

/* Fails only if OpenCSD refuses how trace was set up. */
bool etm_reference_decode(struct etm_reference *reference, const struct chunk *chunk,
			  const GArray *intervals, struct walk *walk, GError **error);
