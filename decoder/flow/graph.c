#include "decoder/flow/graph.h"

#include "core/base/array.h"
#include "core/base/pages.h"

enum {
	INITIAL_NODES = 1 << 10,
	/* Beyond these, the graph starts anew at the next entry. */
	MAX_NODES = 1 << 20,
	MAX_EXITS = 1 << 19,
};

G_STATIC_ASSERT(sizeof(struct node) == LINK_FLAGS + 1);

struct details {
	const struct region *region;
	const struct run *runs[WAY_IN]; /* by way, once it is known */
};

static struct details *details_of(const struct graph *graph, uint32_t link)
{
	return &g_array_index(graph->details, struct details, link / sizeof(struct node));
}

static uint32_t add_node(struct graph *graph, const struct region *region, location_t start)
{
	if (graph->size == graph->capacity) {
		char *old = graph->nodes;
		graph->capacity *= 2;
		graph->nodes = memcpy(pages_reserve(graph->capacity), old, graph->size);
		g_aligned_free(old);
	}
	uint32_t link = graph->size;
	graph->size += sizeof(struct node);
	*graph_node(graph, link) =
		(struct node){.links = {LINK_UNKNOWN, LINK_UNKNOWN}, .start = start};
	g_array_append_vals(graph->details, &(struct details){.region = region}, 1);
	if (graph->details->len == MAX_NODES)
		graph->outcomes_left = 0;
	return link;
}

static uint32_t find_node(struct graph *graph, const struct region *region, uint64_t offset)
{
	struct slot *slot = table_get(&graph->by_place, region->index, offset);
	if (!slot->extra)
		slot->extra = add_node(graph, region, region_locate(region, offset));
	return slot->extra;
}

/* Node 0 stands for all that is outside. */
static void empty(struct graph *graph)
{
	table_empty(&graph->exits);
	table_empty(&graph->by_place);
	g_array_set_size(graph->details, 0);
	graph->size = 0;
	add_node(graph, NULL, NOWHERE);
}

struct graph *graph_new(struct counts *counts)
{
	struct graph *graph = g_new0(struct graph, 1);
	graph->capacity = INITIAL_NODES * sizeof(struct node);
	graph->nodes = pages_reserve(graph->capacity);
	graph->details = ARRAY_OF(struct details);
	graph->counts = counts;
	table_init(&graph->exits);
	table_init(&graph->by_place);
	empty(graph);
	return graph;
}

static void add_count(struct graph *graph, uint32_t from, enum way way, uint32_t to, uint64_t count)
{
	if (count && way != WAY_IN)
		counts_add_steps(graph->counts, &details_of(graph, from)->runs[way], 1,
				 graph_node(graph, to)->start, count);
}

static void hand_over_counts(struct graph *graph)
{
	for (uint32_t from = 0; from < graph->size; from += sizeof(struct node)) {
		struct node *node = graph_node(graph, from);
		for (enum way way = WAY_NOT_TAKEN; way <= WAY_TAKEN; way++) {
			add_count(graph, from, way, node->links[way], (int32_t)node->counts[way]);
			node->counts[way] = 0;
		}
	}
	TABLE_FOREACH(exit, &graph->exits) {
		add_count(graph, exit->a, exit->a & LINK_FLAGS, exit->extra, exit->count);
		exit->count = 0;
	}
}

void graph_free(struct graph *graph)
{
	hand_over_counts(graph);
	g_aligned_free(graph->nodes);
	g_array_unref(graph->details);
	table_clear(&graph->exits);
	table_clear(&graph->by_place);
	g_free(graph);
}

void graph_make_room(struct graph *graph)
{
	hand_over_counts(graph);
	if (graph->details->len >= MAX_NODES || graph->exits.used >= MAX_EXITS)
		empty(graph);
	graph->outcomes_left = INT32_MAX;
}

/* The run of a way, if the graph can take it: all of the way, with few calls, at one level. */
static const struct run *find_run(struct walk *walk, uint32_t from, enum way way, uint64_t packed)
{
	struct graph *graph = walk->graph;
	struct details *details = details_of(graph, from);
	struct node *node = graph_node(graph, from);
	if (details->runs[way])
		return details->runs[way];
	uint64_t offset = node->start - region_locate(details->region, 0), rest;
	const struct run *run =
		runs_follow_once(walk->runs, details->region, offset, walk->dialect, packed, &rest);
	if (!run || rest & ~walk->dialect->pop_flag || run->changes_level ||
	    run->call_count > G_N_ELEMENTS(node->backs))
		return NULL;
	/* The calls come before the branch, so all ways have the same. */
	memcpy(node->backs, run->first_backs, run->call_count * sizeof(*node->backs));
	return details->runs[way] = run;
}

static uint32_t link_of(struct graph *graph, uint32_t from, const struct run *run)
{
	if (!run)
		return LINK_REFUSED;
	if (run->pops_target)
		return LINK_RETURNS;
	const struct region *region = details_of(graph, from)->region;
	uint64_t offset = run->start + run->advance - region_locate(region, 0);
	return run->awaits_target || offset >= region->readable
		       ? LINK_REFUSED
		       : find_node(graph, region, offset) | run->call_count;
}

uint32_t graph_learn_link(struct walk *walk, uint32_t node, bool taken, uint64_t packed)
{
	uint32_t link = link_of(walk->graph, node, find_run(walk, node, taken, packed));
	return graph_node(walk->graph, node)->links[taken] = link;
}

static uint32_t exit_link(struct walk *walk, uint32_t from, enum way way, uint64_t packed,
			  uint64_t target)
{
	uint64_t offset;
	const struct region *region = walk_region(walk, target, &offset);
	if (!region)
		return LINK_REFUSED;
	uint32_t to = find_node(walk->graph, region, offset);
	if (way == WAY_IN)
		return to;
	const struct run *run = find_run(walk, from, way, packed);
	return run ? to | run->call_count | (run->exit == FLOW_RETURN ? LINK_RETURNS : 0)
		   : LINK_REFUSED;
}

struct slot *graph_learn_exit(struct walk *walk, uint32_t node, enum way way, uint64_t packed,
			      uint64_t target)
{
	uint32_t link = exit_link(walk, node, way, packed, target);
	struct slot *exit = table_add(&walk->graph->exits, exit_key(walk, node, way), target);
	exit->extra = link;
	if (walk->graph->exits.used == MAX_EXITS)
		walk->graph->outcomes_left = 0;
	return exit;
}
