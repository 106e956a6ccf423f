/* A buffer's trace as one stream: the parts of its payloads in order, each byte once. */
#pragma once

#include "decoder/perf/buffer.h"

struct pt_span {
	uint64_t file_offset, size;
	kernel_time_t after, until; /* as in struct chunk */
	int32_t tid;		    /* of its AUX record; -1 if unknown */
	bool ends_in_loss;	    /* the next span does not continue it */
};

/* Returns an array of struct pt_span. May sort the buffer's aux_records. */
GArray *pt_spans_of(struct buffer *buffer, bool is_snapshot);
