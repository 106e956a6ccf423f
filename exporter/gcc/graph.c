#include "exporter/gcc/graph.h"

#include "core/base/array.h"
#include "exporter/gcc/source.h"

#include <string.h>

enum {
	MAX_PADDING = 32
};

static int compare_offsets(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static uint64_t busiest_within(const struct graph_source *source, uint64_t start, uint64_t end)
{
	const struct counted_block *all = (const struct counted_block *)source->counts->data;
	size_t count = source->counts->len;
	uint64_t busiest = 0;
	for (size_t i = ARRAY_PARTITION(j, count, all[j].end <= start);
	     i < count && all[i].start < end; i++)
		busiest = MAX(busiest, all[i].count);
	return busiest;
}

bool graph_source_ran(const struct graph_source *source, uint64_t start, uint64_t end)
{
	return busiest_within(source, start, end);
}

/* The first of the taken branches that start at `offset` or later. */
static const struct branch_count *branches_from(const struct executed *code, uint64_t offset)
{
	return code->branches + ARRAY_PARTITION(i, (size_t)(code->branches_end - code->branches),
						location_offset(code->branches[i].from) < offset);
}

static bool starts_at(const struct executed *code, const struct branch_count *branch,
		      uint64_t offset)
{
	return branch < code->branches_end && location_offset(branch->from) == offset;
}

void graph_learn_callees(struct graph_source *source, enum isa isa, const struct code_part *part)
{
	bool is_simple = busiest_within(source, part->start, part->end) <=
			 busiest_within(source, part->start, part->start + 1);
	struct instruction next;
	for (uint64_t at = part->start;
	     at < part->end && (next = binary_instruction(source->code->binary, isa, at)).length;
	     at += next.length) {
		if (next.flow == FLOW_CALL && at + next.length == part->end)
			g_hash_table_add(source->noreturn,
					 GSIZE_TO_POINTER(at + next.displacement));
		is_simple &= !flow_is_call(next.flow) && next.flow != FLOW_INDIRECT_JUMP;
	}
	if (is_simple)
		g_hash_table_add(source->simple, GSIZE_TO_POINTER(part->start));
}

/* An instruction that calls, or that ends a block. */
struct transfer {
	uint64_t at, next;
	struct instruction instruction;
	bool goes_on;
};

struct graph_builder {
	const struct graph_source *source;
	struct graph *graph;
	GArray *parts;
	GArray *transfers; /* of struct transfer */
	GArray *leaders;   /* the offsets at which blocks begin or end */
	GArray *edges;
};

static bool parts_hold(const GArray *parts, uint64_t offset)
{
	ARRAY_FOREACH(struct code_part, part, parts)
		if (offset >= part->start && offset < part->end)
			return true;
	return false;
}

static void add_jump_target(struct graph_builder *builder, uint64_t target)
{
	struct code_part part;
	if (!parts_hold(builder->parts, target)) {
		if (!binary_symbol_at(builder->source->code->binary, target, &part) ||
		    !source_is_cold(&part) || target >= part.end)
			return;
		g_array_append_val(builder->parts, part);
	}
	g_array_append_val(builder->leaders, target);
}

static void add_transfer(struct graph_builder *builder, uint64_t at, struct instruction instruction)
{
	const struct executed *code = builder->source->code;
	uint64_t target = at + instruction.displacement;
	struct transfer transfer = {at, at + instruction.length, instruction,
				    instruction.conditional || flow_is_call(instruction.flow)};
	if (instruction.flow == FLOW_CALL &&
	    g_hash_table_contains(builder->source->noreturn, GSIZE_TO_POINTER(target)))
		transfer.goes_on = false;
	g_array_append_val(builder->transfers, transfer);
	if (!transfer.goes_on || instruction.conditional)
		g_array_append_val(builder->leaders, transfer.next);
	if (instruction.flow == FLOW_JUMP)
		add_jump_target(builder, target);
	if (instruction.flow == FLOW_INDIRECT_JUMP)
		for (const struct branch_count *branch = branches_from(code, at);
		     starts_at(code, branch, at); branch++)
			if (location_module(branch->to) == code->module->index)
				add_jump_target(builder, location_offset(branch->to));
}

static void split_where_counts_change(struct graph_builder *builder, struct code_part part)
{
	const struct counted_block *all =
		(const struct counted_block *)builder->source->counts->data;
	size_t count = builder->source->counts->len;
	for (size_t i = ARRAY_PARTITION(j, count, all[j].end <= part.start);
	     i < count && all[i].start < part.end; i++) {
		uint64_t ends[] = {MAX(all[i].start, part.start), MIN(all[i].end, part.end)};
		g_array_append_vals(builder->leaders, ends, G_N_ELEMENTS(ends));
	}
}

static void scan_part(struct graph_builder *builder, struct code_part part)
{
	struct binary *binary = builder->source->code->binary;
	g_array_append_val(builder->leaders, part.start);
	g_array_append_val(builder->leaders, part.end);
	if (!builder->graph->has_branches)
		split_where_counts_change(builder, part);
	struct instruction next;
	for (uint64_t at = part.start;
	     at < part.end && (next = binary_instruction(binary, builder->graph->isa, at)).length;
	     at += next.length)
		if (flow_is_branch(next.flow))
			add_transfer(builder, at, next);
}

static void make_blocks(struct graph_builder *builder)
{
	GArray *blocks = ARRAY_OF(struct graph_block);
	g_array_sort(builder->leaders, compare_offsets);
	const uint64_t *leaders = (const uint64_t *)builder->leaders->data;
	for (size_t i = 0; i + 1 < builder->leaders->len; i++) {
		struct graph_block block = {.start = leaders[i], .end = leaders[i + 1]};
		if (block.start == block.end || !parts_hold(builder->parts, block.start))
			continue;
		block.count = busiest_within(builder->source, block.start, block.end);
		g_array_append_val(blocks, block);
	}
	builder->graph->block_count = blocks->len;
	builder->graph->blocks = (struct graph_block *)g_array_free(blocks, false);
}

static uint32_t block_at(const struct graph *graph, uint64_t offset)
{
	uint32_t index = ARRAY_PARTITION(i, graph->block_count, graph->blocks[i].end <= offset);
	return index < graph->block_count && graph->blocks[index].start <= offset ? index
										  : NO_BLOCK;
}

static void add_edge(struct graph_builder *builder, uint32_t from, uint64_t target, uint64_t count)
{
	struct graph_edge edge = {{from, block_at(builder->graph, target)}, count};
	if (edge.ends[GRAPH_IN] != NO_BLOCK)
		g_array_append_val(builder->edges, edge);
}

/* Returns how often the jump was taken. */
static uint64_t add_jump_edges(struct graph_builder *builder, uint32_t from,
			       const struct transfer *jump)
{
	const struct executed *code = builder->source->code;
	uint64_t taken = 0;
	for (const struct branch_count *branch = branches_from(code, jump->at);
	     starts_at(code, branch, jump->at); branch++) {
		taken += branch->count;
		uint32_t to = block_at(builder->graph, location_offset(branch->to));
		if (jump->instruction.flow != FLOW_INDIRECT_JUMP || to == NO_BLOCK ||
		    location_module(branch->to) != code->module->index)
			continue;
		add_edge(builder, from, location_offset(branch->to), branch->count);
		builder->graph->blocks[to].is_table_target = true;
	}
	if (jump->instruction.flow == FLOW_JUMP)
		add_edge(builder, from, jump->at + jump->instruction.displacement, taken);
	return taken;
}

static void add_edges_of(struct graph_builder *builder, uint32_t index)
{
	struct graph_block *block = &builder->graph->blocks[index];
	const struct transfer *all = (const struct transfer *)builder->transfers->data;
	size_t count = builder->transfers->len;
	uint64_t left = block->count;
	bool goes_on = true;
	for (size_t i = ARRAY_PARTITION(j, count, all[j].at < block->start);
	     i < count && all[i].at < block->end; i++) {
		enum flow flow = all[i].instruction.flow;
		uint64_t callee = all[i].at + all[i].instruction.displacement;
		block->has_call |=
			flow == FLOW_INDIRECT_CALL ||
			(flow == FLOW_CALL &&
			 !g_hash_table_contains(builder->source->simple, GSIZE_TO_POINTER(callee)));
		goes_on = all[i].goes_on;
		if (!flow_is_call(flow)) {
			uint64_t taken = add_jump_edges(builder, index, &all[i]);
			left -= MIN(left, taken);
		}
	}
	if (goes_on && index + 1 < builder->graph->block_count && block[1].start == block->end) {
		add_edge(builder, index, block->end, left);
		block[1].is_fallen_into = true;
	}
}

/* Follows the code from each block that ran, which leaves out padding and unseen switch cases. */
static void make_edges(struct graph_builder *builder)
{
	struct graph *graph = builder->graph;
	bool *is_reached = g_new0(bool, graph->block_count);
	size_t followed = 0;
	for (uint32_t index = 0; index < graph->block_count; index++) {
		if (is_reached[index] || !graph->blocks[index].count)
			continue;
		is_reached[index] = true;
		add_edges_of(builder, index);
		for (; followed < builder->edges->len; followed++) {
			uint32_t next = g_array_index(builder->edges, struct graph_edge, followed)
						.ends[GRAPH_IN];
			if (!is_reached[next])
				add_edges_of(builder, next);
			is_reached[next] = true;
		}
	}
	g_free(is_reached);
	graph->edge_count = builder->edges->len;
	graph->edges = (struct graph_edge *)g_array_free(builder->edges, false);
}

static void index_edges(struct graph *graph, enum graph_side side)
{
	for (uint32_t i = 0; i < graph->edge_count; i++)
		graph->blocks[graph->edges[i].ends[side]].degree[side]++;
	uint32_t end = 0;
	for (uint32_t i = 0; i < graph->block_count; i++)
		graph->blocks[i].first[side] = end += graph->blocks[i].degree[side];
	graph->incident[side] = g_new(uint32_t, graph->edge_count);
	for (uint32_t i = graph->edge_count; i--;)
		graph->incident[side][--graph->blocks[graph->edges[i].ends[side]].first[side]] = i;
}

static int transfers_by_address(const void *left, const void *right)
{
	const struct transfer *a = left, *b = right;
	return COMPARE(a->at, b->at);
}

static bool has_branch(const struct graph_builder *builder, const struct graph_block *block)
{
	const struct transfer *all = (const struct transfer *)builder->transfers->data;
	size_t next = ARRAY_PARTITION(i, builder->transfers->len, all[i].at < block->start);
	return next < builder->transfers->len && all[next].at < block->end;
}

void graph_init(struct graph *graph, const struct graph_source *source, enum isa isa, GArray *parts)
{
	*graph = (struct graph){.isa = isa, .has_branches = isa == ISA_A64 || isa_is_x86(isa)};
	g_autoptr(GArray) transfers = ARRAY_OF(struct transfer);
	g_autoptr(GArray) leaders = ARRAY_OF(uint64_t);
	struct graph_builder builder = {source,	   graph,   parts,
					transfers, leaders, ARRAY_OF(struct graph_edge)};
	uint64_t entry = g_array_index(parts, struct code_part, 0).start;
	for (size_t i = 0; i < parts->len; i++)
		scan_part(&builder, g_array_index(parts, struct code_part, i));
	g_array_sort(transfers, transfers_by_address);
	make_blocks(&builder);
	make_edges(&builder);
	index_edges(graph, GRAPH_OUT);
	index_edges(graph, GRAPH_IN);
	for (uint32_t i = 0; i < graph->block_count; i++) {
		struct graph_block *block = &graph->blocks[i];
		block->is_entry =
			block->start == entry || (block->count && !block->degree[GRAPH_IN]);
		block->is_padding = !block->is_entry && !block->degree[GRAPH_IN] &&
				    block->end - block->start < MAX_PADDING &&
				    !has_branch(&builder, block);
	}
}

void graph_clear(struct graph *graph)
{
	g_free(graph->blocks);
	g_free(graph->edges);
	g_free(graph->incident[GRAPH_OUT]);
	g_free(graph->incident[GRAPH_IN]);
}

static bool is_root(const struct graph_block *block, enum graph_side side)
{
	return side == GRAPH_OUT ? block->is_entry : !block->degree[GRAPH_OUT];
}

/* Returns the blocks that the roots reach, in postorder. */
static GArray *postorder(const struct graph *graph, enum graph_side side)
{
	GArray *order = ARRAY_OF(uint32_t);
	uint32_t *stack = g_new(uint32_t, graph->block_count);
	uint32_t *visits = g_new0(uint32_t, graph->block_count);
	for (uint32_t root = 0; root < graph->block_count; root++) {
		size_t depth = 0;
		if (is_root(&graph->blocks[root], side) && !visits[root])
			stack[depth++] = root;
		while (depth) {
			uint32_t block = stack[depth - 1], edge = visits[block]++;
			if (edge == graph->blocks[block].degree[side]) {
				g_array_append_val(order, block);
				depth--;
			} else if (!visits[graph_neighbor(graph, block, side, edge)]) {
				stack[depth++] = graph_neighbor(graph, block, side, edge);
			}
		}
	}
	g_free(stack);
	g_free(visits);
	return order;
}

/* Blocks go by their place in postorder, and `parents` leads each toward the last. */
static uint32_t common_ancestor(const uint32_t *parents, uint32_t a, uint32_t b)
{
	while (a != b) {
		if (a < b)
			a = parents[a];
		else
			b = parents[b];
	}
	return a;
}

/* The algorithm of Cooper, Harvey and Kennedy, with one more root above the real ones. */
uint32_t *graph_dominators(const struct graph *graph, enum graph_side side)
{
	g_autoptr(GArray) order = postorder(graph, side);
	const uint32_t *blocks = (const uint32_t *)order->data, top = order->len;
	uint32_t *places = g_new(uint32_t, graph->block_count + 1);
	uint32_t *parents = g_new(uint32_t, top + 1);
	memset(places, 0xff, sizeof(*places) * graph->block_count);
	memset(parents, 0xff, sizeof(*parents) * top);
	for (uint32_t place = 0; place < top; place++)
		places[blocks[place]] = place;
	for (bool changed = true; changed;) {
		changed = false;
		for (uint32_t place = top; place--;) {
			const struct graph_block *block = &graph->blocks[blocks[place]];
			uint32_t parent = is_root(block, side) ? top : NO_BLOCK;
			for (uint32_t i = 0; i < block->degree[!side]; i++) {
				uint32_t from =
					places[graph_neighbor(graph, blocks[place], !side, i)];
				if (from != NO_BLOCK && parents[from] != NO_BLOCK)
					parent = parent == NO_BLOCK
							 ? from
							 : common_ancestor(parents, parent, from);
			}
			changed |= parents[place] != parent;
			parents[place] = parent;
		}
	}
	for (uint32_t place = 0; place < top; place++)
		places[blocks[place]] = parents[place] < top ? blocks[parents[place]] : NO_BLOCK;
	g_free(parents);
	return places;
}
