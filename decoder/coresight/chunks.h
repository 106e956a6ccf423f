/*
 * Turns one buffer's fragments into chunks: one per trace ID, and long ones cut at synchronization
 * points, which bounds memory and lets one stream use every core.
 */
#pragma once

#include "decoder/coresight/fragments.h"
#include "decoder/coresight/frames.h"
#include "decoder/coresight/session.h"

struct etm_chunker {
	const struct etm_session *session;
	struct buffer *buffer;
	GArray *fragments;
	size_t next_fragment;
	uint64_t done;	      /* bytes of that fragment */
	bool is_past_barrier; /* in those, so trace before it was lost */
	struct streams streams;
	uint64_t order;			 /* of the latest chunk */
	const struct fragment *fragment; /* during a read, as is the next */
	GPtrArray *chunks;
};

void etm_chunker_clear(void *pointer);

/* See `read` in struct source. `scratch` holds at least `size` bytes. */
bool etm_chunker_read(struct etm_chunker *chunker, uint8_t *scratch, size_t size,
		      GPtrArray *chunks);
