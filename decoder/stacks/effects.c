#include "decoder/stacks/effects.h"

enum {
	MAX_EVENTS = 3 * MAX_RUN_BLOCKS, /* a block can enter a function, call, and so leave */
	LONGEST_SWITCH = 1024, /* bytes from the start of swapcontext or the like to its jump */
};

/* What is known of a block. */
struct block_info {
	struct procedure *first, *last; /* they differ if it runs on into the next function */
	struct call *call;		/* that it makes, if it is direct */
	uint32_t instructions;
	bool is_plain[2]; /* by outcome: the edge is known to have no event */
};

void effects_init(struct effects *effects, struct call_graph *graph, const struct blocks *blocks)
{
	*effects = (struct effects){graph, blocks, ARRAY_OF(struct block_info)};
}

void effects_clear(struct effects *effects)
{
	g_array_unref(effects->info);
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

static inline struct block_info *info_of(struct effects *effects, edge_t edge)
{
	if (G_UNLIKELY(edge / 2 >= effects->info->len))
		g_array_set_size(effects->info, edge / 2 + 1024);
	struct block_info *info = &g_array_index(effects->info, struct block_info, edge / 2);
	if (G_UNLIKELY(!info->first)) {
		const struct block *block = block_of(effects->blocks, edge);
		info->first = call_graph_procedure(effects->graph, block->first);
		info->instructions = block->instructions;
		info->last = call_graph_procedure(effects->graph, block_last(block));
		notice_switcher(effects, block, info->last);
	}
	return info;
}

bool effects_is_entry(struct effects *effects, edge_t edge, location_t target)
{
	effects->graph->latest = info_of(effects, edge)->last;
	return call_graph_is_entry(effects->graph, target);
}

enum stack_change effects_stack_change(struct effects *effects, const struct block *block)
{
	location_t start = call_graph_procedure(effects->graph, block_last(block))->part;
	bool is_near = start != NOWHERE && block->first - start <= LONGEST_SWITCH;
	return call_graph_stack_change(effects->graph, is_near ? start : block->first, block);
}

struct effect_builder {
	struct effects *effects;
	size_t count;
	struct stack_event next; /* has the position of the next event */
	struct stack_event events[MAX_EVENTS];
};

static void add_event(struct effect_builder *builder, enum event_kind kind, location_t target)
{
	builder->next.kind = kind;
	builder->next.target = target;
	builder->events[builder->count++] = builder->next;
}

/* Hand-written code falls through from one function into the next. */
static void add_crossing(struct effect_builder *builder, const struct block *block,
			 struct procedure *last)
{
	struct call_graph *graph = builder->effects->graph;
	size_t size = 0, offset = 0;
	const uint8_t *bytes = call_graph_code(graph, block->first, &size);
	add_event(builder, EVENT_MOVE, last->start);
	for (uint32_t left = block->instructions;
	     bytes && offset < size && left > 1 &&
	     call_graph_procedure(graph, block->first + offset) != last;
	     left--, builder->events[builder->count - 1].at++)
		offset += isa_decode(block->isa, bytes + offset, size - offset).length;
}

static void add_call(struct effect_builder *builder, const struct block *block,
		     struct block_info *info, location_t target)
{
	struct call_graph *graph = builder->effects->graph;
	if (!info->call || block->leaves) {
		struct call_site *site =
			call_graph_site(graph, SITE_CALL, block_last(block), block_end(block));
		info->call = call_graph_call(graph, site, target);
		info->call->callee->is_called = true;
	}
	add_event(builder, EVENT_CALL, NOWHERE);
	builder->events[builder->count - 1].call = info->call;
	if (info->call->callee->role == ROLE_LEAVES_STACK)
		add_event(builder, EVENT_LEAVE, target);
}

/* For an edge that neither calls nor returns, and that is indirect or leaves its function. */
static void add_jump(struct effect_builder *builder, edge_t edge, const struct procedure *from,
		     location_t target)
{
	struct effects *effects = builder->effects;
	const struct block *block = block_of(effects->blocks, edge);
	const struct procedure *to = call_graph_procedure(effects->graph, target);
	bool is_entry = to->part == target && edge_is_taken(edge);
	bool is_indirect = edge_is_taken(edge) && block->is_indirect && target != NOWHERE;
	enum stack_change change =
		!is_indirect ? STACK_KEPT
		: to == from ? call_graph_stack_change(effects->graph, block->first, block)
			     : effects_stack_change(effects, block);
	if (change == STACK_LOADED) {
		add_event(builder, is_entry ? EVENT_SWITCH : EVENT_JUMP, target);
	} else if (to != from) {
		bool may_unwind = is_indirect && !is_entry && to->start != NOWHERE;
		add_event(builder,
			  is_entry     ? EVENT_TAIL_CALL
			  : may_unwind ? EVENT_JUMP
				       : EVENT_MOVE,
			  is_entry || may_unwind ? target : to->start);
		if (to->role == ROLE_LEAVES_STACK && is_entry)
			add_event(builder, EVENT_LEAVE, target);
	}
}

/* For a block that may leave its function. */
static void add_exit(struct effect_builder *builder, edge_t edge, location_t target)
{
	const struct block *block = block_of(builder->effects->blocks, edge);
	struct block_info *info = info_of(builder->effects, edge);
	builder->effects->graph->latest = info->last;
	if (edge_calls(edge, block))
		add_call(builder, block, info, target);
	else if (edge_is_taken(edge) && block->flow >= FLOW_RETURN)
		add_event(builder, EVENT_RETURN, target);
	else
		add_jump(builder, edge, info->last, target);
}

static void add_block(struct effect_builder *builder, const struct run_details *run, size_t index)
{
	struct effects *effects = builder->effects;
	edge_t edge = run->edges[index];
	struct block_info *info = info_of(effects, edge);
	builder->next.block = index;
	if (G_UNLIKELY(info->first != info->last))
		add_crossing(builder, block_of(effects->blocks, edge), info->last);
	builder->next.at += info->instructions;
	if (info->is_plain[edge_is_taken(edge)])
		return;
	size_t before = builder->count;
	add_exit(builder, edge, run_target(run, effects->blocks, index));
	info->is_plain[edge_is_taken(edge)] =
		builder->count == before && !edge_is_open(edge, block_of(effects->blocks, edge));
}

struct effect *effects_add(struct effects *effects, struct run *run, struct run_store *store)
{
	const struct run_details *details = run->details;
	struct effect_builder builder;
	memset(&builder, 0, offsetof(struct effect_builder, events));
	builder.effects = effects;
	for (size_t i = 0; i < details->edge_count; i++)
		add_block(&builder, details, i);

	size_t size = builder.count * sizeof(struct stack_event);
	struct effect *effect = run_store_allocate_note(store, sizeof(*effect) + size);
	*effect = (struct effect){0, 0, 0, details->instructions, details, builder.count};
	memcpy(effect->events, builder.events, size);
	return run->note = effect;
}

bool effect_switches(struct effects *effects, const struct effect *effect)
{
	for (const struct stack_event *event = effect->events;
	     event < effect->events + effect->event_count; event++)
		if (event->kind == EVENT_LEAVE ||
		    (event->kind == EVENT_RETURN && effects->graph->switchers &&
		     info_of(effects, effect->run->edges[event->block])->last->switches_stacks))
			return true;
	return false;
}
