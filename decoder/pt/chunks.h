/* Turns one buffer's stream into chunks that each start at a PSB. */
#pragma once

#include "decoder/pt/session.h"
#include "decoder/pt/spans.h"

struct pt_chunker {
	struct pt_stream stream;
	GArray *spans;
	size_t next_span;
	uint64_t done; /* bytes of that span */
	bool has_emitted;
	struct chunk pending; /* read, and not yet emitted */
};

void pt_chunker_clear(void *pointer);

/* See `read` in struct source. */
bool pt_chunker_read(struct pt_chunker *chunker, size_t size, GPtrArray *chunks);
