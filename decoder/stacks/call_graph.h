/* The functions that ran and the calls between them, with their exact totals. */
#pragma once

#include "core/base/memory.h"
#include "core/base/table.h"
#include "core/profile/profile.h"
#include "decoder/graph/blocks.h"
#include "decoder/machine/machine.h"

/* A function, with its cold part and its clones. One stands for all code without symbols. */
struct procedure {
	struct call *opener;  /* its outermost frame on the stack that runs, or NULL */
	bool switches_stacks; /* it has been seen to go on in another stack */
	bool is_called;	      /* so it is no cold part */
	uint8_t marks;	      /* for a replay's guide */
	enum function_role role;
	const struct block *open_call; /* its newest indirect call, until that first returns */
	struct call *callers;	       /* a list of all its calls but those from a gap */
	uint64_t search;	       /* the latest that has met it */
	location_t start;	       /* of the part that was seen first; NOWHERE for that one */
	location_t part, from, until;  /* of the latest answer, which holds between the last two */
};

/* All calls from one function to another. */
struct arc {
	uint64_t instructions; /* that ran under it, where an outer frame had opened the callee */
	bool is_open;	       /* by such a frame */
};

enum site_kind {
	SITE_CALL,
	SITE_INTERRUPT, /* a handler runs above it */
	SITE_ROOT,	/* the bottom of a thread's or a fiber's stack */
	SITE_UNTRACED,	/* code outside the trace, which has called back into it */
	SITE_LOST,	/* any number of frames that the trace does not tell */
};

struct call_site {
	location_t at, back; /* NOWHERE for the last three kinds */
	struct procedure *caller;
	location_t landing_pad;
	enum site_kind kind;
	bool knows_landing_pad;
	bool starts_threads; /* it is a new thread's first call, so its caller is a root */
	bool may_be_lost;    /* a frame of it has gone into a SITE_LOST in the middle of a stack */
};

/*
 * What a frame holds. After a tail call, the callee is the function that took over. While a frame
 * is open, its total lacks the clock.
 */
struct call {
	location_t back; /* one that no return has, if the site has none */
	struct procedure *callee;
	uint64_t count;
	uint64_t instructions;	  /* that ran while it was the callee's opener */
	uint32_t parent, context; /* the context that it last led from, and to */
	struct call_site *site;
	struct arc *arc;
	struct call *next_caller;
	struct call *jumper; /* the one that it took over from by a tail call, or NULL */
	uint64_t onward;     /* while storing: the instructions of all that took over from it */
	uint16_t successors; /* how many have, if it has no jumper itself */
	bool is_nested; /* an outer frame of the jumper's function had the instructions already */
};

DEFINE_TABLE2(procedure_table, location_t, start, const void *, identity,
	      struct procedure *procedure);
DEFINE_TABLE(part_table, location_t, location, struct procedure *procedure; location_t part);
DEFINE_TABLE2(site_table, location_t, back, uint64_t, kind_and_length, struct call_site *site);
DEFINE_TABLE2(call_table, const struct call_site *, site, location_t, target, struct call *call);
DEFINE_TABLE2(tail_call_table, uintptr_t, jumper_and_nesting, location_t, target,
	      struct call *call);
DEFINE_TABLE2(arc_table, const struct procedure *, caller, const struct procedure *, callee,
	      struct arc *arc);
DEFINE_TABLE2(stack_changes, location_t, from, location_t, end, bool is_known;
	      enum stack_change change);

struct call_graph {
	const struct machine *machine;
	struct procedure unknown, *latest;
	struct call_site root, untraced, lost;
	struct procedure_table procedures; /* by the start of a part, and by identity */
	struct part_table parts;
	struct site_table sites;
	struct call_table calls;
	struct tail_call_table tail_calls;
	GPtrArray *all_calls; /* each after its jumper */
	struct arc_table arcs;
	struct stack_changes loads;
	struct arena arena;
	uint64_t searches;
	uint32_t switchers; /* how many procedures switch stacks */
};

void call_graph_init(struct call_graph *graph, const struct machine *machine);
void call_graph_clear(struct call_graph *graph);

/* Leaves the start of the part that holds `location` in the result's `part`. */
struct procedure *call_graph_procedure(struct call_graph *graph, location_t location);

static inline bool call_graph_is_entry(struct call_graph *graph, location_t location)
{
	return location != NOWHERE && call_graph_procedure(graph, location)->part == location;
}

/* `at` is the call, or the interrupted address. */
struct call_site *call_graph_site(struct call_graph *graph, enum site_kind kind, location_t at,
				  location_t back);

/* The call that returns to `back`; NULL if no call precedes it. */
struct call_site *call_graph_call_before(struct call_graph *graph, location_t back, enum isa isa);

/* Whether a signal handler can return there: the code makes a system call at once, or is unseen. */
bool call_graph_is_restorer(const struct call_graph *graph, location_t location, enum isa isa);

/* Where an exception that passes the site is caught or cleaned up after; or NOWHERE. */
location_t call_graph_landing_pad(struct call_graph *graph, struct call_site *site);

struct call *call_graph_add_call(struct call_graph *graph, struct call_site *site,
				 location_t target);

static inline struct call *call_graph_call(struct call_graph *graph, struct call_site *site,
					   location_t target)
{
	const struct call_table_entry *known = call_table_find_hot(&graph->calls, site, target);
	return G_LIKELY(known) ? known->call : call_graph_add_call(graph, site, target);
}

struct call *call_graph_add_tail_call(struct call_graph *graph, struct call *jumper, bool is_nested,
				      location_t target);

/* What the frame of `jumper` holds after a tail call. */
static inline struct call *call_graph_tail_call(struct call_graph *graph, struct call *jumper,
						bool is_nested, location_t target)
{
	const struct tail_call_table_entry *known =
		tail_call_table_find_hot(&graph->tail_calls, (uintptr_t)jumper | is_nested, target);
	return G_LIKELY(known) ? known->call
			       : call_graph_add_tail_call(graph, jumper, is_nested, target);
}

/* Of the code from `from` to the block's end. */
enum stack_change call_graph_stack_change(struct call_graph *graph, location_t from,
					  const struct block *block);

void call_graph_add_switcher(struct call_graph *graph, struct procedure *procedure);

/* The one site that has called the procedure so far, or its root; else NULL. */
struct call_site *call_graph_only_caller(const struct procedure *procedure);

/* Whether all threads and fibers that have reached the procedure began in one function. */
bool call_graph_has_one_root(struct call_graph *graph, struct procedure *procedure);

/* The bytes of the module from `location` on, or NULL. */
const uint8_t *call_graph_code(const struct call_graph *graph, location_t location, size_t *size);

/* Adds the totals of functions and of the calls between them. */
void call_graph_store(const struct call_graph *graph, struct profile *profile);
