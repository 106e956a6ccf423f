#include "decoder/stacks/effects.h"

enum {
	MAX_EVENTS = 3 * MAX_RUN_BLOCKS, /* a block can enter a function, call, and so leave */
	LONGEST_SWITCH = 1024, /* bytes from the start of swapcontext or the like to its jump */
};

/* What is known of a block. */
struct facts {
	struct procedure *first, *last; /* they differ if it runs on into the next function */
	struct call *call;		/* that it makes, if it is direct */
	uint32_t instructions;
	bool is_plain[2]; /* by outcome: the edge is known to have no event */
};

void effects_init(struct effects *effects, struct call_graph *graph, const struct blocks *blocks)
{
	*effects = (struct effects){graph, blocks, ARRAY_OF(struct facts)};
}

void effects_clear(struct effects *effects)
{
	g_array_unref(effects->facts);
}

/*
 * A function that has called on a new stack, and then returns on a loaded one without having come
 * back from the call, starts and resumes fibers. Its returns can all fit, so none would reveal it.
 */
static void notice_switcher(struct effects *effects, const struct block *block,
			    struct procedure *procedure)
{
	if (procedure->open_call && block_end(procedure->open_call) == block->first)
		procedure->open_call = NULL;
	if (flow_is_call(block->flow) && block->is_indirect)
		procedure->open_call = block;
	else if (block->flow == FLOW_RETURN && procedure->open_call &&
		 effects_stack_change(effects, procedure->open_call) == STACK_LOADED &&
		 effects_stack_change(effects, block) == STACK_LOADED)
		call_graph_add_switcher(effects->graph, procedure);
}

static inline struct facts *facts_of(struct effects *effects, edge_t edge)
{
	if (G_UNLIKELY(edge / 2 >= effects->facts->len))
		g_array_set_size(effects->facts, edge / 2 + 1024);
	struct facts *facts = &g_array_index(effects->facts, struct facts, edge / 2);
	if (G_UNLIKELY(!facts->first)) {
		const struct block *block = block_of(effects->blocks, edge);
		facts->first = call_graph_procedure(effects->graph, block->first);
		facts->instructions = block->instructions;
		facts->last = call_graph_procedure(effects->graph, block_last(block));
		notice_switcher(effects, block, facts->last);
	}
	return facts;
}

bool effects_is_entry(struct effects *effects, edge_t edge, location_t target)
{
	effects->graph->latest = facts_of(effects, edge)->last;
	return call_graph_is_entry(effects->graph, target);
}

enum stack_change effects_stack_change(struct effects *effects, const struct block *block)
{
	location_t start = call_graph_procedure(effects->graph, block_last(block))->part;
	bool is_near = start != NOWHERE && block->first - start <= LONGEST_SWITCH;
	return call_graph_stack_change(effects->graph, is_near ? start : block->first, block);
}

struct draft {
	struct effects *effects;
	size_t count;
	struct event next; /* has the place of the next event */
	struct event events[MAX_EVENTS];
};

static void add_event(struct draft *draft, enum event_kind kind, location_t target)
{
	draft->next.kind = kind;
	draft->next.target = target;
	draft->events[draft->count++] = draft->next;
}

/* Hand-written code falls through from one function into the next. */
static void add_crossing(struct draft *draft, const struct block *block, struct procedure *last)
{
	struct call_graph *graph = draft->effects->graph;
	size_t size = 0, offset = 0;
	const uint8_t *bytes = call_graph_code(graph, block->first, &size);
	add_event(draft, EVENT_MOVE, last->start);
	for (uint32_t left = block->instructions;
	     bytes && offset < size && left > 1 &&
	     call_graph_procedure(graph, block->first + offset) != last;
	     left--, draft->events[draft->count - 1].at++)
		offset += isa_decode(block->isa, bytes + offset, size - offset).length;
}

static void add_call(struct draft *draft, const struct block *block, struct facts *facts,
		     location_t target)
{
	struct call_graph *graph = draft->effects->graph;
	if (!facts->call || block->leaves) {
		struct call_site *site =
			call_graph_site(graph, SITE_CALL, block_last(block), block_end(block));
		facts->call = call_graph_call(graph, site, target);
		facts->call->callee->is_called = true;
	}
	add_event(draft, EVENT_CALL, NOWHERE);
	draft->events[draft->count - 1].call = facts->call;
	if (facts->call->callee->role == ROLE_LEAVES_STACK)
		add_event(draft, EVENT_LEAVE, target);
}

/* For an edge that neither calls nor returns, and that is indirect or leaves its function. */
static void add_jump(struct draft *draft, edge_t edge, const struct procedure *from,
		     location_t target)
{
	struct effects *effects = draft->effects;
	const struct block *block = block_of(effects->blocks, edge);
	const struct procedure *to = call_graph_procedure(effects->graph, target);
	bool is_entry = to->part == target && edge_is_taken(edge);
	bool is_indirect = edge_is_taken(edge) && block->is_indirect && target != NOWHERE;
	enum stack_change change =
		!is_indirect ? STACK_KEPT
		: to == from ? call_graph_stack_change(effects->graph, block->first, block)
			     : effects_stack_change(effects, block);
	if (change == STACK_LOADED) {
		add_event(draft, is_entry ? EVENT_SWITCH : EVENT_JUMP, target);
	} else if (to != from) {
		bool may_unwind = is_indirect && !is_entry && to->start != NOWHERE;
		add_event(draft,
			  is_entry     ? EVENT_TAIL_CALL
			  : may_unwind ? EVENT_JUMP
				       : EVENT_MOVE,
			  is_entry || may_unwind ? target : to->start);
		if (to->role == ROLE_LEAVES_STACK && is_entry)
			add_event(draft, EVENT_LEAVE, target);
	}
}

/* For a block that may leave its function. */
static void add_exit(struct draft *draft, edge_t edge, location_t target)
{
	const struct block *block = block_of(draft->effects->blocks, edge);
	struct facts *facts = facts_of(draft->effects, edge);
	draft->effects->graph->latest = facts->last;
	if (edge_calls(edge, block))
		add_call(draft, block, facts, target);
	else if (edge_is_taken(edge) && block->flow >= FLOW_RETURN)
		add_event(draft, EVENT_RETURN, target);
	else
		add_jump(draft, edge, facts->last, target);
}

static void add_block(struct draft *draft, const struct run_details *run, size_t index)
{
	struct effects *effects = draft->effects;
	edge_t edge = run->edges[index];
	struct facts *facts = facts_of(effects, edge);
	draft->next.block = index;
	if (G_UNLIKELY(facts->first != facts->last))
		add_crossing(draft, block_of(effects->blocks, edge), facts->last);
	draft->next.at += facts->instructions;
	if (facts->is_plain[edge_is_taken(edge)])
		return;
	size_t before = draft->count;
	add_exit(draft, edge, run_target(run, effects->blocks, index));
	facts->is_plain[edge_is_taken(edge)] =
		draft->count == before && !edge_is_open(edge, block_of(effects->blocks, edge));
}

struct effect *effects_add(struct effects *effects, struct run *run, struct run_store *store)
{
	const struct run_details *details = run->details;
	struct draft draft;
	memset(&draft, 0, offsetof(struct draft, events));
	draft.effects = effects;
	for (size_t i = 0; i < details->edge_count; i++)
		add_block(&draft, details, i);

	size_t size = draft.count * sizeof(struct event);
	struct effect *effect = run_store_allocate_note(store, sizeof(*effect) + size);
	*effect = (struct effect){0, 0, details->instructions, details, draft.count};
	memcpy(effect->events, draft.events, size);
	return run->note = effect;
}

bool effect_switches(struct effects *effects, const struct effect *effect)
{
	for (const struct event *event = effect->events;
	     event < effect->events + effect->event_count; event++)
		if (event->kind == EVENT_LEAVE ||
		    (event->kind == EVENT_RETURN && effects->graph->switchers &&
		     facts_of(effects, effect->run->edges[event->block])->last->switches_stacks))
			return true;
	return false;
}
