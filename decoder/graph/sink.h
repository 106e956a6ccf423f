/* What takes each thread's segments in the order in which they ran. */
#pragma once

#include "decoder/graph/path.h"

struct sink {
	/* Before the first segment. The blocks last until the end of `finish`. */
	void (*begin)(struct sink *sink, const struct blocks *blocks);

	/* One thread at a time calls this, by ascending order of the segments. */
	void (*visit)(struct sink *sink, const struct segment *segment);

	/* After the last segment. It frees the sink. */
	void (*finish)(struct sink *sink);

	bool wants_times;  /* then a segment also ends at each trace timestamp */
	bool wants_cycles; /* else segments have no ticks */
	bool wants_stamps; /* else they have none */
	bool looks_ahead;  /* else no segment has a `next` */
	bool has_enough;   /* `visit` may set this, and then no more trace is read */
};
