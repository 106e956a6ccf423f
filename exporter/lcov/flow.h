/* A function's basic blocks and the edges between them, with how often each ran. */
#pragma once

#include "exporter/autofdo/executed.h"

/* Its instructions run together, though they may call other functions. */
struct flow_block {
	uint64_t start, last, end; /* file offsets; `end` is exclusive */
	const struct code_part *part;
	uint64_t count;
	uint64_t taken; /* by the jump at `last` */
	struct instruction exit;
	GArray *arrivals; /* of struct flow_edge */
};

struct flow_edge {
	uint32_t from; /* a block's index */
	uint64_t count;
};

struct flow_source {
	const struct executed *code;
	const GArray *counts; /* from executed_blocks */
	enum isa isa;
};

/* Returns a new array of struct flow_block for all code in `parts`, and in their order. */
GArray *flow_blocks(const struct flow_source *source, const GArray *parts);
