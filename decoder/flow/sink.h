/* What takes each thread's segments in the order in which they ran. */
#pragma once

#include "decoder/flow/path.h"

enum join {
	JOIN_FIRST,   /* the thread's first segment */
	JOIN_RESUMES, /* where the thread stopped */
	JOIN_HANDLER, /* in the kernel's handler for the exception that stopped it */
	JOIN_GAP,     /* anywhere else */
};

struct sink {
	/* One thread at a time calls this, by ascending order of the segments. */
	void (*visit)(struct sink *sink, const struct segment *segment,
		      const struct run *const *steps, enum join join);

	/* After the last segment, while the runs still exist. It frees the sink. */
	void (*finish)(struct sink *sink);

	bool wants_times;    /* then a segment also ends at each trace timestamp */
	bool wants_cycles;   /* else segments have no ticks */
	bool takes_passages; /* else every step is a plain run */
	bool has_enough;     /* `visit` may set this, and then no more trace is read */
};
