#include "decoder/stacks/call_graph.h"

enum {
	MAX_SUCCESSORS = 64 /* the paths through an interpreter of tail calls are countless */
};

void call_graph_init(struct call_graph *graph, const struct machine *machine)
{
	*graph = (struct call_graph){
		.machine = machine,
		.all_calls = g_ptr_array_new(),
		.latest = &graph->unknown,
		.root = {.caller = &graph->unknown, .kind = SITE_ROOT},
		.untraced = {.caller = &graph->unknown, .kind = SITE_UNTRACED},
		.lost = {.caller = &graph->unknown, .kind = SITE_LOST},
	};
	procedure_table_init(&graph->procedures);
	part_table_init(&graph->parts);
	site_table_init(&graph->sites);
	call_table_init(&graph->calls);
	tail_call_table_init(&graph->tail_calls);
	arc_table_init(&graph->arcs);
	stack_changes_init(&graph->loads);
}

void call_graph_clear(struct call_graph *graph)
{
	procedure_table_clear(&graph->procedures);
	part_table_clear(&graph->parts);
	site_table_clear(&graph->sites);
	call_table_clear(&graph->calls);
	tail_call_table_clear(&graph->tail_calls);
	g_ptr_array_unref(graph->all_calls);
	arc_table_clear(&graph->arcs);
	stack_changes_clear(&graph->loads);
	arena_clear(&graph->arena);
}

static const struct module *module_of(const struct call_graph *graph, location_t location)
{
	return modules_at(graph->machine->modules, location_module(location));
}

static struct procedure *procedure_of_part(struct call_graph *graph, location_t start)
{
	const struct procedure_table_entry *known =
		procedure_table_find(&graph->procedures, start, NULL);
	if (known)
		return known->procedure;
	const struct code_provider *code = graph->machine->code;
	struct code_function info = code->describe_function(code->self, module_of(graph, start),
							    location_offset(start));
	struct procedure new = {.start = start, .role = info.role};
	struct procedure_table_entry *same = procedure_table_get(
		&graph->procedures, info.identity ? NOWHERE : start, info.identity);
	struct procedure *procedure =
		same->procedure ?: arena_keep(&graph->arena, &new, sizeof(new));
	same->procedure = procedure;
	procedure_table_get(&graph->procedures, start, NULL)->procedure = procedure;
	return procedure;
}

static struct procedure *find_procedure(struct call_graph *graph, location_t location)
{
	const struct code_provider *code = graph->machine->code;
	uint32_t module = location_module(location);
	uint64_t start, until;
	if (!module || !code->function_start(code->self, module_of(graph, location),
					     location_offset(location), &start, &until))
		return &graph->unknown;
	struct procedure *procedure = procedure_of_part(graph, location_at(module, start));
	until = location_at(module, MIN(until, MAX_FILE_OFFSET));
	procedure->from = procedure->until == until ? MIN(procedure->from, location) : location;
	procedure->part = location_at(module, start);
	procedure->until = until;
	return procedure;
}

struct procedure *call_graph_procedure(struct call_graph *graph, location_t location)
{
	if (location >= graph->latest->from && location < graph->latest->until)
		return graph->latest;
	struct part_table_entry *slot = part_table_get(&graph->parts, location);
	struct procedure *procedure = slot->procedure;
	if (!procedure || procedure->part != slot->part) {
		slot->procedure = procedure = find_procedure(graph, location);
		slot->part = procedure->part;
	}
	return graph->latest = procedure;
}

struct call_site *call_graph_site(struct call_graph *graph, enum site_kind kind, location_t at,
				  location_t back)
{
	if (back == NOWHERE)
		return &graph->untraced;
	const struct site_table_entry *known =
		site_table_find(&graph->sites, back, kind | (back - at) << 8);
	if (known)
		return known->site;
	struct call_site site = {at, back, call_graph_procedure(graph, at), .kind = kind};
	return site_table_add(&graph->sites, back, kind | (back - at) << 8)->site =
		       arena_keep(&graph->arena, &site, sizeof(site));
}

const uint8_t *call_graph_code(const struct call_graph *graph, location_t location, size_t *size)
{
	const struct code_provider *code = graph->machine->code;
	const uint8_t *bytes = location_module(location)
				       ? code->bytes(code->self, module_of(graph, location), size)
				       : NULL;
	if (!bytes || location_offset(location) >= *size)
		return NULL;
	*size -= location_offset(location);
	return bytes + location_offset(location);
}

static size_t measure_call_before(const struct call_graph *graph, location_t back, enum isa isa)
{
	/* After x86's usual call, the shortest: a mistake then still lies within the true one. */
	static const uint8_t lengths[] = {5, 2, 3, 4, 6, 7};
	for (size_t i = 0, size; i < G_N_ELEMENTS(lengths); i++) {
		size_t length = lengths[i];
		const uint8_t *bytes = length <= location_offset(back)
					       ? call_graph_code(graph, back - length, &size)
					       : NULL;
		if (!bytes || size < length)
			continue;
		struct instruction call = isa_decode(isa, bytes, length);
		if (call.length == length && flow_is_call(call.flow))
			return length;
	}
	return 0;
}

struct call_site *call_graph_call_before(struct call_graph *graph, location_t back, enum isa isa)
{
	const uint64_t by_search = UINT64_MAX;
	if (!site_table_find(&graph->sites, back, by_search)) {
		size_t length = call_graph_is_entry(graph, back)
					? 0
					: measure_call_before(graph, back, isa);
		struct call_site *site =
			length ? call_graph_site(graph, SITE_CALL, back - length, back) : NULL;
		site_table_add(&graph->sites, back, by_search)->site = site;
	}
	return site_table_find(&graph->sites, back, by_search)->site;
}

bool call_graph_is_restorer(const struct call_graph *graph, location_t location, enum isa isa)
{
	const size_t longest = 12;
	size_t size = 0;
	const uint8_t *bytes = call_graph_code(graph, location, &size);
	for (size_t end = 1; bytes && end <= MIN(size, longest); end++)
		if (isa_ends_in_system_call(isa, bytes, end))
			return true;
	return !bytes;
}

location_t call_graph_landing_pad(struct call_graph *graph, struct call_site *site)
{
	const struct code_provider *code = graph->machine->code;
	uint64_t pad;
	if (!site->knows_landing_pad && site->at != NOWHERE &&
	    code->landing_pad(code->self, module_of(graph, site->at), location_offset(site->at),
			      &pad))
		site->landing_pad = location_at(location_module(site->at), pad);
	site->knows_landing_pad = true;
	return site->landing_pad;
}

static struct call *new_call(struct call_graph *graph, struct call_site *site, location_t target)
{
	struct procedure *callee = call_graph_procedure(graph, target);
	struct arc_table_entry *arc = arc_table_get(&graph->arcs, site->caller, callee);
	arc->arc = arc->arc ?: arena_keep(&graph->arena, &(struct arc){0}, sizeof(struct arc));
	struct call call = {site->back ?: UINT64_MAX, callee, .parent = UINT32_MAX, .site = site,
			    .arc = arc->arc};
	struct call *kept = arena_keep(&graph->arena, &call, sizeof(call));
	g_ptr_array_add(graph->all_calls, kept);
	if (site->kind != SITE_LOST && callee != &graph->unknown) {
		kept->next_caller = callee->callers;
		callee->callers = kept;
	}
	return kept;
}

struct call *call_graph_add_call(struct call_graph *graph, struct call_site *site,
				 location_t target)
{
	return call_table_add(&graph->calls, site, target)->call = new_call(graph, site, target);
}

/* Tail calls form a tree below the call that made the frame. A loop of them goes back up it. */
static struct call *find_successor(struct call_graph *graph, struct call *jumper, bool is_nested,
				   location_t target)
{
	const struct procedure *callee = call_graph_procedure(graph, target);
	struct call *first = jumper;
	for (; first->callee != callee && first->jumper; first = first->jumper)
		continue;
	if (first->callee == callee)
		return first;
	if (first != jumper && first->successors == MAX_SUCCESSORS)
		return call_graph_tail_call(graph, first, is_nested, target);
	first->successors += first->successors < MAX_SUCCESSORS;
	struct call *call = new_call(graph, jumper->site, target);
	call->jumper = jumper;
	call->is_nested = is_nested;
	return call;
}

struct call *call_graph_add_tail_call(struct call_graph *graph, struct call *jumper, bool is_nested,
				      location_t target)
{
	struct call *call = find_successor(graph, jumper, is_nested, target);
	return tail_call_table_add(&graph->tail_calls, (uintptr_t)jumper | is_nested, target)
		       ->call = call;
}

void call_graph_add_switcher(struct call_graph *graph, struct procedure *procedure)
{
	if (procedure->switches_stacks || procedure == &graph->unknown)
		return;
	procedure->switches_stacks = true;
	graph->switchers++;
}

struct call_site *call_graph_only_caller(const struct procedure *procedure)
{
	struct call_site *site = procedure->callers ? procedure->callers->site : NULL;
	for (const struct call *call = procedure->callers; call; call = call->next_caller)
		if (call->site != site)
			return NULL;
	return site && (site->kind == SITE_CALL || site->kind == SITE_ROOT) ? site : NULL;
}

bool call_graph_has_one_root(struct call_graph *graph, struct procedure *procedure)
{
	g_autoptr(GPtrArray) pending = g_ptr_array_new();
	const struct procedure *root = NULL;
	g_ptr_array_add(pending, procedure);
	procedure->search = ++graph->searches;
	while (pending->len) {
		procedure = g_ptr_array_steal_index(pending, pending->len - 1);
		if (!procedure->callers)
			return false;
		for (const struct call *call = procedure->callers; call; call = call->next_caller) {
			struct procedure *caller = call->site->caller;
			if (call->site->kind == SITE_ROOT && root && root != procedure)
				return false;
			if (call->site->kind == SITE_ROOT) {
				root = procedure;
			} else if (caller->search != graph->searches) {
				caller->search = graph->searches;
				g_ptr_array_add(pending, caller);
			}
		}
	}
	return root;
}

enum stack_change call_graph_stack_change(struct call_graph *graph, location_t from,
					  const struct block *block)
{
	struct stack_changes_entry *slot = stack_changes_get(&graph->loads, from, block_end(block));
	size_t size = 0;
	const uint8_t *bytes = slot->is_known ? NULL : call_graph_code(graph, from, &size);
	if (bytes)
		slot->change =
			isa_stack_change(block->isa, bytes, MIN(size, block_end(block) - from));
	slot->is_known = true;
	return slot->change;
}

static void store_total(struct profile *profile, struct call_total total)
{
	if (total.caller == NOWHERE)
		total.calls = total.inclusive = 0;
	if (total.callee != NOWHERE && (total.calls || total.inclusive || total.with_tails))
		g_array_append_val(profile->call_totals, total);
}

void call_graph_store(const struct call_graph *graph, struct profile *profile)
{
	TABLE_FOREACH(entry, &graph->arcs)
		store_total(profile, (struct call_total){entry->caller->start, entry->callee->start,
							 .inclusive = entry->arc->instructions});
	for (size_t i = graph->all_calls->len; i--;) {
		const struct call *call = g_ptr_array_index(graph->all_calls, i);
		if (call->jumper && !call->is_nested)
			call->jumper->onward += call->instructions + call->onward;
		struct function_total total = {call->callee->start, call->count,
					       call->instructions};
		if (total.function != NOWHERE && (total.calls || total.inclusive))
			g_array_append_val(profile->function_totals, total);
		location_t site = call->site->caller->start ? call->site->at : NOWHERE;
		uint64_t cost = call->instructions + call->onward;
		store_total(profile, (struct call_total){site, total.function, total.calls,
							 total.inclusive, call->jumper ? 0 : cost});
		if (call->jumper)
			store_total(profile,
				    (struct call_total){call->jumper->callee->start, total.function,
							.with_tails = cost});
	}
}
