/* The control-flow graph of one function's machine code, with what ran. */
#pragma once

#include "exporter/autofdo/executed.h"

#define NO_BLOCK UINT32_MAX

struct graph_edge {
	uint32_t ends[2]; /* blocks, by enum graph_side */
	uint64_t count;
};

enum graph_side {
	GRAPH_OUT, /* an edge's source, or the edges that leave a block */
	GRAPH_IN,  /* an edge's target, or the edges that enter a block */
};

struct graph_block {
	uint64_t start, end, count;
	uint32_t first[2], degree[2]; /* its part of `incident`, by enum graph_side */
	bool is_entry;	 /* it ran or begins the function, and no edge need lead to it */
	bool has_call;	 /* of anything but a simple function */
	bool is_padding; /* as far as one can tell; it takes the line of the code before it */
	bool is_fallen_into, is_table_target;
};

struct graph {
	enum isa isa;
	bool has_branches; /* those of A32 and T32 are not decoded, so their edges mean nothing */
	struct graph_block *blocks; /* by address */
	struct graph_edge *edges;   /* only those that an entry can reach */
	uint32_t block_count, edge_count;
	uint32_t *incident[2]; /* numbers of edges */
};

/* What all graphs of a binary are made from. */
struct graph_source {
	const struct executed *code;
	const GArray *counts; /* from executed_blocks */
	GHashTable *noreturn; /* a set of offsets of functions */
	GHashTable *simple;   /* likewise, of those that neither call nor loop */
};

/* Adds to `noreturn` the callee of a call that ends the part, and the part to `simple` if it is. */
void graph_learn_callees(struct graph_source *source, enum isa isa, const struct code_part *part);

/* `parts` holds the function's struct code_part. Any cold part that it jumps to is added. */
void graph_init(struct graph *graph, const struct graph_source *source, enum isa isa,
		GArray *parts);
void graph_clear(struct graph *graph);

/* Whether any instruction from `start` up to `end` ran. */
bool graph_source_ran(const struct graph_source *source, uint64_t start, uint64_t end);

static inline const struct graph_edge *graph_edge(const struct graph *graph, uint32_t block,
						  enum graph_side side, uint32_t index)
{
	return &graph->edges[graph->incident[side][graph->blocks[block].first[side] + index]];
}

/* The block at the other end of that edge. */
static inline uint32_t graph_neighbor(const struct graph *graph, uint32_t block,
				      enum graph_side side, uint32_t index)
{
	return graph_edge(graph, block, side, index)->ends[!side];
}

/*
 * Returns a new array with each block's immediate dominator for GRAPH_OUT, or post-dominator for
 * GRAPH_IN. A block without one has NO_BLOCK.
 */
uint32_t *graph_dominators(const struct graph *graph, enum graph_side side);
