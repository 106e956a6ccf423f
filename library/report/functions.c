/* As in perf's reports, what was inlined counts for the function that holds it. */
#include "library/report/report.h"

#include "exporter/common/json.h"
#include "exporter/stacks/extents.h"
#include "exporter/stacks/naming.h"

/* A function, or with a caller, an edge. */
struct node {
	const struct function *function;
	uint32_t module;
	uint32_t caller, callee; /* of an edge, else 0 */
	uint64_t own, inclusive, calls;
	uint64_t cycles, nanoseconds; /* of its own code */
	json_t *names;		      /* of a function */
};

DEFINE_TABLE2(function_nodes, const struct function *, function, uint32_t, module, uint32_t node);
DEFINE_TABLE2(edge_nodes, uint32_t, caller, uint32_t, callee, uint32_t node);

struct function_graph {
	const struct profile *profile;
	struct stacks *stacks;
	const struct naming *naming;
	GArray *nodes; /* from 1 */
	struct function_nodes functions;
	struct edge_nodes edges;
	uint32_t keys[3];
	uint64_t cycles, nanoseconds; /* of the whole trace */
};

static struct node *node_at(const struct function_graph *graph, uint32_t index)
{
	return &g_array_index(graph->nodes, struct node, index);
}

static uint32_t add_node(struct function_graph *graph, uint32_t *index, struct node node)
{
	if (!*index) {
		*index = graph->nodes->len;
		g_array_append_val(graph->nodes, node);
	}
	return *index;
}

static uint32_t function_in(struct function_graph *graph, uint32_t index)
{
	const struct place *place = places_at(&graph->stacks->places, index);
	struct node node = {frame_outermost(place->frame)->function,
			    .module = location_module(place->location)};
	return add_node(graph,
			&function_nodes_get(&graph->functions, node.function, node.module)->node,
			node);
}

static uint32_t function_at(struct function_graph *graph, location_t location)
{
	return function_in(graph, places_of_callee(&graph->stacks->places, location));
}

static uint32_t edge_of(struct function_graph *graph, uint32_t caller, uint32_t callee)
{
	return add_node(graph, &edge_nodes_get(&graph->edges, caller, callee)->node,
			(struct node){.caller = caller, .callee = callee});
}

/* Samples, ranges and counts of version 1 have no totals, so their stacks have to give them. */
static bool has_totals(const struct function_graph *graph, uint32_t caller)
{
	uint32_t thread = stacks_caller(graph->stacks, caller)->thread;
	return g_array_index(graph->profile->threads, struct thread, thread).instructions;
}

static bool is_code(const struct function_graph *graph, uint32_t place)
{
	return places_at(&graph->stacks->places, place)->location != NOWHERE;
}

static const uint32_t *nodes_of(void *self, uint32_t caller, uint32_t place)
{
	struct function_graph *graph = self;
	memset(graph->keys, 0, sizeof(graph->keys));
	if (has_totals(graph, caller) || !is_code(graph, place))
		return graph->keys;
	graph->keys[0] = function_in(graph, place);
	uint32_t outer = stacks_caller(graph->stacks, caller)->place;
	if (!stacks_is_root(graph->stacks, caller) && is_code(graph, outer))
		graph->keys[1] = edge_of(graph, function_in(graph, outer), graph->keys[0]);
	return graph->keys;
}

static void add_durations(struct function_graph *graph, struct node *node,
			  const struct sample *sample)
{
	node->cycles += sample->values[VALUE_EVENTS];
	node->nanoseconds += sample->values[VALUE_TIME];
	graph->cycles += sample->values[VALUE_EVENTS];
	graph->nanoseconds += sample->values[VALUE_TIME];
}

static void add_stacks(struct function_graph *graph)
{
	const GArray *samples = graph->stacks->samples;
	g_autofree uint64_t *before = g_new0(uint64_t, samples->len + 1);
	for (size_t i = 0; i < samples->len; i++) {
		const struct sample *sample = &g_array_index(samples, struct sample, i);
		before[i + 1] = before[i] + sample->values[VALUE_COUNT];
		uint32_t function = function_in(graph, sample->place);
		node_at(graph, function)->own += sample->values[VALUE_COUNT];
		if (!graph->profile->event)
			add_durations(graph, node_at(graph, function), sample);
		for (const uint32_t *key = nodes_of(graph, sample->caller, sample->place); *key;
		     key++)
			node_at(graph, *key)->calls += sample->values[VALUE_CALLS];
	}
	g_autoptr(GArray) extents = stacks_extents(graph->stacks, nodes_of, graph);
	ARRAY_FOREACH(const struct key_extent, extent, extents)
		node_at(graph, extent->key)->inclusive +=
			before[extent->end] - before[extent->first];
}

static void add_total(struct function_graph *graph, uint32_t node, uint64_t calls,
		      uint64_t inclusive)
{
	node_at(graph, node)->calls += calls;
	node_at(graph, node)->inclusive += inclusive;
}

static void add_totals(struct function_graph *graph)
{
	ARRAY_FOREACH(const struct function_total, total, graph->profile->function_totals)
		add_total(graph, function_at(graph, total->function), total->calls,
			  total->inclusive);
	ARRAY_FOREACH(const struct call_total, total, graph->profile->call_totals) {
		if (!total->calls && !total->inclusive)
			continue;
		uint32_t caller = function_at(graph, total->caller);
		add_total(graph, edge_of(graph, caller, function_at(graph, total->callee)),
			  total->calls, total->inclusive);
	}
}

static json_t *names_of(const struct function_graph *graph, uint32_t function)
{
	struct node *node = node_at(graph, function);
	if (!node->names) {
		const char *name = naming_get(graph->naming, node->function);
		node->names = json_pack(
			"{ss so so}", "name", name, "symbol", json_text(node->function->name),
			"binary",
			json_text(modules_at(&graph->profile->modules, node->module)->path));
	}
	return node->names;
}

static json_t *json_share(uint64_t count, uint64_t total)
{
	return json_real(total ? (double)count / (double)total : 0);
}

static json_t *describe(const struct function_graph *graph, uint32_t index, uint64_t total)
{
	const struct node *node = node_at(graph, index);
	json_t *object = node->caller
				 ? json_pack("{sO sO}", "caller", names_of(graph, node->caller),
					     "callee", names_of(graph, node->callee))
				 : json_copy(names_of(graph, index));
	if (!node->caller)
		json_object_update_new(object, json_pack("{so so}", "count", json_count(node->own),
							 "share", json_share(node->own, total)));
	if (!node->caller && graph->cycles)
		json_object_update_new(object, json_pack("{so so}", "cycles",
							 json_count(node->cycles), "cycles_share",
							 json_share(node->cycles, graph->cycles)));
	if (!node->caller && graph->nanoseconds)
		json_object_update_new(
			object,
			json_pack("{so so}", "nanoseconds", json_count(node->nanoseconds),
				  "time_share", json_share(node->nanoseconds, graph->nanoseconds)));
	/* Code without symbols has no frames of its own. */
	uint64_t inclusive = CLAMP(node->inclusive, node->own, total);
	json_object_update_new(
		object, json_pack("{so so so}", "inclusive", json_count(inclusive),
				  "inclusive_share", json_share(inclusive, total), "calls",
				  graph->profile->event ? json_null() : json_count(node->calls)));
	return object;
}

static int compare_nodes(const void *left, const void *right, void *graph)
{
	const struct node *a = node_at(graph, *(const uint32_t *)left);
	const struct node *b = node_at(graph, *(const uint32_t *)right);
	return COMPARE(b->own, a->own) ?: COMPARE(b->inclusive, a->inclusive);
}

static json_t *list_nodes(struct function_graph *graph, bool are_edges, uint64_t total)
{
	g_autoptr(GArray) order = ARRAY_OF(uint32_t);
	for (uint32_t i = 1; i < graph->nodes->len; i++)
		if (are_edges == (node_at(graph, i)->caller != 0) &&
		    (node_at(graph, i)->own || node_at(graph, i)->inclusive))
			g_array_append_val(order, i);
	g_array_sort_with_data(order, compare_nodes, graph);
	json_t *list = json_array();
	ARRAY_FOREACH(const uint32_t, index, order)
		json_array_append_new(list, describe(graph, *index, total));
	return list;
}

void report_add_functions(json_t *report, const struct profile *profile, struct stacks *stacks,
			  uint64_t total)
{
	struct function_graph graph = {profile, stacks,
				       .nodes = g_array_set_size(ARRAY_OF(struct node), 1)};
	function_nodes_init(&graph.functions);
	edge_nodes_init(&graph.edges);
	if (stacks) {
		add_stacks(&graph);
		add_totals(&graph);
	}
	g_autoptr(Naming) naming = stacks ? naming_new(&stacks->places, true) : NULL;
	graph.naming = naming;
	if (graph.cycles)
		json_object_set_new(report, "cycles", json_count(graph.cycles));
	if (graph.nanoseconds)
		json_object_set_new(report, "nanoseconds", json_count(graph.nanoseconds));
	json_object_set_new(report, "functions", list_nodes(&graph, false, total));
	json_object_set_new(report, "edges", list_nodes(&graph, true, total));
	ARRAY_FOREACH(struct node, node, graph.nodes)
		json_decref(node->names);
	g_array_unref(graph.nodes);
	function_nodes_clear(&graph.functions);
	edge_nodes_clear(&graph.edges);
}
