#include "exporter/gcc/choice.h"

#include "core/base/array.h"

#include <math.h>
#include <string.h>

enum {
	GCC_ROUNDS = 10,   /* after which GCC stops propagating */
	TRIED_LINES = 256, /* the busiest of a function; each trial takes a pass over its graph */
	TRIED_COUNTS = 4,
	PASSES = 2,
};

/* What GCC believes about a block or an edge. An unknown count is 0. */
struct belief {
	uint64_t count;
	bool is_known;
};

struct inference {
	const struct graph *graph;
	const GPtrArray *lines;
	uint32_t *twins; /* of each block, the one that GCC sees must run as often; or NO_BLOCK */
	struct belief *blocks, *edges;
};

/* Sampled counts are never quite equal. */
static bool are_close(uint64_t a, uint64_t b)
{
	return MAX(a, b) - MIN(a, b) <= MAX(a, b) / 16;
}

static uint32_t *find_twins(const struct graph *graph)
{
	g_autofree uint32_t *before = graph_dominators(graph, GRAPH_OUT);
	g_autofree uint32_t *after = graph_dominators(graph, GRAPH_IN);
	uint32_t *twins = g_new(uint32_t, graph->block_count + 1);
	memset(twins, 0xff, sizeof(*twins) * graph->block_count);
	for (uint32_t block = 0; block < graph->block_count; block++) {
		uint32_t join = after[block];
		if (join != NO_BLOCK && before[join] == block && twins[block] == NO_BLOCK &&
		    twins[join] == NO_BLOCK &&
		    are_close(graph->blocks[block].count, graph->blocks[join].count)) {
			twins[block] = join;
			twins[join] = block;
		}
	}
	return twins;
}

static void raise_to(struct belief *belief, uint64_t count)
{
	*belief = (struct belief){MAX(belief->count, count), true};
}

static void annotate(struct inference *inference)
{
	const struct graph *graph = inference->graph;
	struct belief *blocks = inference->blocks;
	memset(inference->edges, 0, sizeof(struct belief) * graph->edge_count);
	for (uint32_t i = 0; i < graph->block_count; i++) {
		bool is_entry = graph->blocks[i].is_entry;
		blocks[i] = (struct belief){is_entry ? graph->blocks[i].count : 0, is_entry};
	}
	for (size_t i = 0; i < inference->lines->len; i++) {
		const struct chosen_line *line = g_ptr_array_index(inference->lines, i);
		if (line->is_listed)
			ARRAY_FOREACH(uint32_t, block, line->blocks)
				raise_to(&blocks[*block], line->is_one_block
								  ? graph->blocks[*block].count
								  : line->count);
	}
	for (uint32_t i = 0; i < graph->block_count; i++)
		if (inference->twins[i] != NO_BLOCK && blocks[i].is_known)
			raise_to(&blocks[inference->twins[i]], blocks[i].count);
}

/* Balances a block with the edges on one side. GCC raises counts, and never lowers them. */
static bool propagate(struct inference *inference, uint32_t index, enum graph_side side)
{
	const struct graph *graph = inference->graph;
	struct belief *block = &inference->blocks[index];
	const uint32_t degree = graph->blocks[index].degree[side];
	uint32_t unknown = NO_BLOCK;
	uint64_t sum = 0;
	for (uint32_t i = 0; i < degree; i++) {
		uint32_t edge = graph_edge(graph, index, side, i) - graph->edges;
		if (inference->edges[edge].is_known)
			sum += inference->edges[edge].count;
		else if (unknown == NO_BLOCK)
			unknown = edge;
		else
			return false;
	}
	if (unknown == NO_BLOCK) {
		if (sum <= block->count)
			return false;
		raise_to(block, sum);
		return true;
	}
	if (!block->is_known)
		return false;
	raise_to(&inference->edges[unknown], block->count - MIN(block->count, sum));
	if (degree == 1 && block->count)
		raise_to(&inference->blocks[graph->edges[unknown].ends[!side]], block->count);
	return true;
}

static void infer(struct inference *inference)
{
	annotate(inference);
	bool changed = true;
	for (unsigned round = 0; changed && round < GCC_ROUNDS; round++) {
		changed = false;
		for (enum graph_side side = GRAPH_OUT; side <= GRAPH_IN; side++)
			for (uint32_t block = 0; block < inference->graph->block_count; block++)
				changed |= propagate(inference, block, side);
	}
}

/* The share of a block's runs that GCC would send the wrong way. */
static double branch_error(const struct inference *inference, uint32_t index)
{
	const double of_a_guess = 0.3;
	const struct graph *graph = inference->graph;
	const uint32_t degree = graph->blocks[index].degree[GRAPH_OUT];
	double believed = 0, real = 0, error = 0;
	for (uint32_t i = 0; i < degree; i++) {
		const struct graph_edge *edge = graph_edge(graph, index, GRAPH_OUT, i);
		if (!inference->edges[edge - graph->edges].is_known)
			return of_a_guess;
		believed += (double)inference->edges[edge - graph->edges].count;
		real += (double)edge->count;
	}
	if (!believed || !real)
		return of_a_guess;
	for (uint32_t i = 0; i < degree; i++) {
		const struct graph_edge *edge = graph_edge(graph, index, GRAPH_OUT, i);
		error += fabs((double)inference->edges[edge - graph->edges].count / believed -
			      (double)edge->count / real);
	}
	return error / 2;
}

static double total_error(struct inference *inference)
{
	const double branch_weight = 3;
	infer(inference);
	double error = 0;
	for (uint32_t i = 0; i < inference->graph->block_count; i++) {
		const struct graph_block *block = &inference->graph->blocks[i];
		double real = (double)block->count, believed = (double)inference->blocks[i].count;
		/* GCC optimizes a block without a count for size, which is worse than too many. */
		error += believed < real ? 2 * (real - believed) : believed - real;
		if (block->count && block->degree[GRAPH_OUT] > 1)
			error += branch_weight * real * branch_error(inference, i);
	}
	return error;
}

/* The highest count of the line's blocks that is clearly below `limit`, or 0. */
static uint64_t next_count(const struct graph *graph, const struct chosen_line *line,
			   uint64_t limit)
{
	uint64_t next = 0;
	ARRAY_FOREACH(uint32_t, block, line->blocks) {
		uint64_t count = graph->blocks[*block].count;
		if (count < limit && !are_close(count, limit))
			next = MAX(next, count);
	}
	return next;
}

static uint64_t lowest_count(const struct graph *graph, const struct chosen_line *line)
{
	uint64_t lowest = UINT64_MAX;
	ARRAY_FOREACH(uint32_t, block, line->blocks)
		lowest = MIN(lowest, graph->blocks[*block].count);
	return lowest;
}

static bool is_ambiguous(const struct graph *graph, const struct chosen_line *line)
{
	return !line->is_one_block && !are_close(lowest_count(graph, line), line->busiest);
}

/* Keeps the change only if it lowers `error`. */
static void try_count(struct inference *inference, struct chosen_line *line, struct belief tried,
		      double *error)
{
	struct chosen_line before = *line;
	line->count = MAX(tried.count, line->least);
	line->is_listed = tried.is_known;
	if (line->is_listed == before.is_listed &&
	    (!line->is_listed || line->count == before.count))
		return;
	double new_error = total_error(inference);
	if (new_error < *error)
		*error = new_error;
	else
		*line = before;
}

static void improve(struct inference *inference, struct chosen_line *line, double *error)
{
	const struct graph *graph = inference->graph;
	if (!line->is_required)
		try_count(inference, line, (struct belief){0, false}, error);
	uint64_t count = line->busiest;
	for (unsigned i = 0; count && i < TRIED_COUNTS; i++, count = next_count(graph, line, count))
		try_count(inference, line, (struct belief){count, true}, error);
	try_count(inference, line, (struct belief){lowest_count(graph, line), true}, error);
}

static int busiest_first(const void *left, const void *right)
{
	const struct chosen_line *const *a = left, *const *b = right;
	return COMPARE((*b)->busiest, (*a)->busiest);
}

void choose_counts(const struct graph *graph, const GPtrArray *lines)
{
	g_autoptr(GPtrArray) ambiguous = g_ptr_array_new();
	for (size_t i = 0; i < lines->len; i++) {
		struct chosen_line *line = g_ptr_array_index(lines, i);
		line->busiest = next_count(graph, line, UINT64_MAX);
		line->count = MAX(line->count, MAX(line->busiest, line->least));
		line->is_listed = line->is_required || !is_ambiguous(graph, line);
		if (is_ambiguous(graph, line))
			g_ptr_array_add(ambiguous, line);
	}
	if (!ambiguous->len)
		return;
	g_ptr_array_sort(ambiguous, busiest_first);
	g_autofree uint32_t *twins = find_twins(graph);
	g_autofree struct belief *blocks = g_new(struct belief, graph->block_count);
	g_autofree struct belief *edges = g_new(struct belief, graph->edge_count + 1);
	struct inference inference = {graph, lines, twins, blocks, edges};
	double error = total_error(&inference);
	for (unsigned pass = 0; pass < PASSES; pass++)
		for (size_t i = 0; i < MIN(ambiguous->len, TRIED_LINES); i++)
			improve(&inference, g_ptr_array_index(ambiguous, i), &error);
}
