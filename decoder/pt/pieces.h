/* Turns one buffer's stream into pieces that each start at a PSB. */
#pragma once

#include "decoder/pt/session.h"
#include "decoder/pt/spans.h"

struct pt_cutter {
	struct pt_stream stream;
	GArray *spans;
	size_t next_span;
	uint64_t done; /* bytes of that span */
	bool has_emitted;
	struct piece pending; /* read, and not yet emitted */
};

void pt_cutter_clear(void *pointer);

/* See `read` in struct source. */
bool pt_cutter_read(struct pt_cutter *cutter, size_t size, GPtrArray *pieces);
