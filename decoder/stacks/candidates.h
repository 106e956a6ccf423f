/*
 * Which frame a longjmp or a switch of stacks has led to. A trace has no stack pointer, so every
 * frame that fits is a candidate, and only what all of them have in common is known.
 */
#pragma once

#include "decoder/stacks/stack.h"

/* A stack, as its sites from the outermost on. */
struct saved_stack {
	GPtrArray *sites;
	const struct procedure *top;
	size_t count; /* of the parked stacks that are like this */
};

struct candidate {
	struct saved_stack *stack;
	size_t depth;	/* to which it would return */
	size_t unknown; /* how many of its outer sites the chain lacks; 0 if it met a gap */
	size_t matches; /* how many sites of the proven chain it has, before any gap */
};

/* A chain is an array of sites from the innermost on, as look_ahead gives it. */

/* The chain's outermost function, or if it is empty, the function at `location`. */
static inline struct procedure *chain_outermost(struct call_graph *graph, const GPtrArray *chain,
						location_t location)
{
	return chain->len ? ((const struct call_site *)chain->pdata[chain->len - 1])->caller
			  : call_graph_procedure(graph, location);
}

struct saved_stack *saved_stack_new(const struct stack *stack);
void saved_stack_free(void *pointer);

/* Adds the frames that go on at `target`, or else are in its function, and that fit the chain. */
void candidates_add(GArray *candidates, const GPtrArray *stacks, struct call_graph *graph,
		    location_t target, const GPtrArray *chain);

/* Adds the frames of a function, whatever they have called. */
void candidates_add_frames(GArray *candidates, struct saved_stack *stack,
			   const struct procedure *procedure);

/* Extends the chain as far as the candidates agree. */
void candidates_extend(GArray *candidates, GPtrArray *chain);
