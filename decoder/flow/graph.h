/*
 * Counts trace one outcome at a time, in a graph of the code. Where trace does not repeat itself,
 * its runs are many and seldom in the cache; the graph has one small node per branch, and the
 * counts lie in the nodes. It gives no order, so it serves only where phrases count themselves. One
 * per worker.
 */
#pragma once

#include "decoder/flow/counts.h"
#include "decoder/flow/walk.h"

/* The ways on from a node. An exit is a way whose target is not fixed. */
enum way {
	WAY_NOT_TAKEN,
	WAY_TAKEN, /* an exit, at a return */
	WAY_TO_TARGET,
	WAY_IN, /* from outside the graph */
};

/* A link is the offset of the next node, with these in its low bits. */
enum {
	LINK_CALLS = 3, /* how many of the node's `backs` it pushes */
	LINK_RETURNS = 4,
	LINK_UNKNOWN = 8,
	LINK_REFUSED = 16, /* only the walk can go there */
	LINK_FLAGS = 31,
};

/* A place in a region, and the code from there to the next branch that the trace speaks of. */
struct node {
	uint32_t counts[2], links[2]; /* by outcome */
	location_t start;
	int32_t backs[2]; /* of the calls on the way, from `start` */
};

struct graph {
	char *nodes;
	struct table exits;	/* by exit_key and the target's address; `extra` is the link */
	uint64_t outcomes_left; /* before a node's count could overflow; 0 if the graph is full */

	size_t size, capacity; /* of the nodes, in bytes */
	GArray *details;       /* by node */
	struct table by_place;
	struct counts *counts;
};

struct graph *graph_new(struct counts *counts);

/* Frees it, after adding to the counts what it still holds. */
void graph_free(struct graph *graph);

/* A stay in the graph, which an engine's hot loop keeps in registers. */
struct roam {
	struct walk *walk;
	const uint64_t *packed; /* each way but the last, in the walk's dialect */
	char *nodes;
	size_t at;     /* the offset of its node */
	uint64_t bias; /* from the node's location to its address */
	size_t depth;  /* of the return stack */
	uint64_t weight;
};

/* The slow halves of the inline functions below. Nodes may move. */
void graph_make_room(struct graph *graph);
uint32_t graph_learn_link(struct walk *walk, uint32_t node, bool taken, uint64_t packed);
struct slot *graph_learn_exit(struct walk *walk, uint32_t node, enum way way, uint64_t packed,
			      uint64_t target);

static inline uint64_t exit_key(const struct walk *walk, uint32_t node, enum way way)
{
	return (uint64_t)walk->followed_serial << 32 | node | way;
}

static inline struct node *graph_node(const struct graph *graph, uint32_t link)
{
	return (struct node *)(graph->nodes + (link & ~LINK_FLAGS));
}

static inline struct node *roam_node(const struct roam *roam)
{
	return (struct node *)(roam->nodes + roam->at);
}

/* Pushes the node's calls, and goes to the next. */
static inline void roam_link(struct roam *roam, uint32_t link)
{
	const struct node *node = roam_node(roam);
	uint64_t *returns = roam->walk->returns.addresses, address = node->start + roam->bias;
	/* Writing above the top does no harm, and spares a branch. */
	for (size_t i = 0; i < G_N_ELEMENTS(node->backs); i++)
		returns[(roam->depth + i) % RETURN_STACK_SIZE] = address + node->backs[i];
	roam->depth += link & LINK_CALLS;
	roam->at = link & ~LINK_FLAGS;
}

/* These return false, and stay where they are, if the walk has to take the step. */

G_ALWAYS_INLINE static inline bool roam_exit(struct roam *roam, enum way way, uint64_t target)
{
	struct walk *walk = roam->walk;
	struct slot *exit =
		table_find_hot(&walk->graph->exits, exit_key(walk, roam->at, way), target);
	if (G_UNLIKELY(!exit)) {
		exit = graph_learn_exit(walk, roam->at, way, roam->packed[way], target);
		roam->nodes = walk->graph->nodes;
	}
	uint32_t link = exit->extra;
	if (G_UNLIKELY(link & LINK_REFUSED))
		return false;
	exit->count += roam->weight;
	if (way == WAY_TO_TARGET)
		roam_link(roam, link);
	if (way != WAY_IN)
		roam->depth -= way == WAY_TAKEN || (!!(link & LINK_RETURNS) & (roam->depth > 0));
	roam->at = link & ~LINK_FLAGS;
	roam->bias = target - roam_node(roam)->start;
	return true;
}

G_ALWAYS_INLINE static inline bool roam_outcome(struct roam *roam, size_t taken)
{
	struct walk *walk = roam->walk;
	struct node *node = roam_node(roam);
	uint32_t link = node->links[taken];
	if (G_LIKELY(!(link & LINK_FLAGS))) {
		node->counts[taken] += roam->weight;
		roam->at = link;
		return true;
	}
	if (G_UNLIKELY(link & LINK_UNKNOWN)) {
		link = graph_learn_link(walk, roam->at, taken, roam->packed[taken]);
		roam->nodes = walk->graph->nodes;
	}
	if (link & LINK_RETURNS)
		return roam->depth &&
		       roam_exit(roam, WAY_TAKEN,
				 walk->returns.addresses[(roam->depth - 1) % RETURN_STACK_SIZE]);
	if (G_UNLIKELY(link & LINK_REFUSED))
		return false;
	roam_node(roam)->counts[taken] += roam->weight;
	roam_link(roam, link);
	return true;
}

/* Enters at the walk's position, for at most so many outcomes. */
G_ALWAYS_INLINE static inline bool roam_begin(struct roam *roam, struct walk *walk,
					      const uint64_t *packed, size_t outcomes)
{
	struct graph *graph = walk->graph;
	if (G_UNLIKELY(outcomes > graph->outcomes_left))
		graph_make_room(graph);
	graph->outcomes_left -= outcomes;
	*roam = (struct roam){walk, packed, graph->nodes, .depth = walk->returns.depth,
			      .weight = walk->weight};
	return roam_exit(roam, WAY_IN, walk->address);
}

static inline void roam_end(const struct roam *roam)
{
	struct walk *walk = roam->walk;
	walk->address = roam_node(roam)->start + roam->bias;
	walk->returns.depth = roam->depth;
}
