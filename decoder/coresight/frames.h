/* The 16-byte frames in which a sink interleaves the streams of several trace units. */
#pragma once

#include "core/base/cursor.h"

#define EVEN_BYTES_BIT_0 0x0001000100010001

enum {
	FRAME_SIZE = 16,
	TRACE_IDS = 0x80,
	FIRST_RESERVED_ID = 0x70, /* from here on, their bytes are dropped */
	FORBIDDEN_ID = 0x7f,	  /* but not these, which show damage */
};

static inline bool frame_holds_id(const uint8_t *frame)
{
	return (load_u64(frame) | load_u64(frame + 8)) & EVEN_BYTES_BIT_0;
}

struct streams {
	uint8_t current_id;	      /* 0 while bytes belong to no one */
	GByteArray *by_id[TRACE_IDS]; /* NULL until an ID has bytes */
	uint8_t ids[TRACE_IDS];	      /* those that have bytes, in order of appearance */
	size_t id_count;
};

/* The bytes of `id`, which is added if it is new. */
GByteArray *streams_get(struct streams *streams, uint8_t id);

/* Frees all bytes and forgets the current ID. */
void streams_reset(struct streams *streams);

/*
 * Appends the data of `count` frames to their streams. Returns how many it unpacked: fewer if the
 * next one is a barrier, which the sink's driver writes where trace was lost.
 */
size_t frames_unpack(struct streams *streams, const uint8_t *frames, size_t count);
