#include "exporter/gcc/loops.h"

enum {
	MAX_BLOCKS = 48, /* GCC would have to turn all their branches into selections */
};

struct loop {
	uint32_t blocks[MAX_BLOCKS]; /* the header comes first */
	uint32_t size;
};

static bool loop_holds(const struct loop *loop, uint32_t block)
{
	for (uint32_t i = 0; i < loop->size; i++)
		if (loop->blocks[i] == block)
			return true;
	return false;
}

static bool add_block(const struct graph *graph, struct loop *loop, uint32_t block)
{
	if (loop_holds(loop, block))
		return true;
	if (loop->size == MAX_BLOCKS || graph->blocks[block].is_entry ||
	    graph->blocks[block].has_call)
		return false;
	loop->blocks[loop->size++] = block;
	return true;
}

/* Adds all that leads to `latch`, unless there is a call or a way around the header. */
static bool add_latch(const struct graph *graph, struct loop *loop, uint32_t latch)
{
	const uint32_t size = loop->size;
	bool fits = add_block(graph, loop, latch);
	for (uint32_t next = size; fits && next < loop->size; next++) {
		uint32_t block = loop->blocks[next];
		for (uint32_t i = 0; fits && i < graph->blocks[block].degree[GRAPH_IN]; i++)
			fits = add_block(graph, loop, graph_neighbor(graph, block, GRAPH_IN, i));
	}
	if (!fits)
		loop->size = size;
	return fits;
}

/* Copies of the last block may each leave the loop, but for the same place. */
static bool has_one_exit(const struct graph *graph, const struct loop *loop)
{
	uint32_t exit = NO_BLOCK;
	for (uint32_t i = 0; i < loop->size; i++) {
		for (uint32_t j = 0; j < graph->blocks[loop->blocks[i]].degree[GRAPH_OUT]; j++) {
			uint32_t next = graph_neighbor(graph, loop->blocks[i], GRAPH_OUT, j);
			if (loop_holds(loop, next))
				continue;
			if (exit != NO_BLOCK && exit != next)
				return false;
			exit = next;
		}
	}
	return true;
}

struct loop_counts *loops_find(const struct graph *graph)
{
	struct loop_counts *all = g_new0(struct loop_counts, graph->block_count + 1);
	for (uint32_t index = 0; index < graph->block_count; index++) {
		const struct graph_block *header = &graph->blocks[index];
		if (header->count < 2 || header->has_call)
			continue;
		struct loop loop = {{index}, 1};
		uint64_t repeats = 0;
		for (uint32_t i = 0; i < header->degree[GRAPH_IN]; i++) {
			const struct graph_edge *edge = graph_edge(graph, index, GRAPH_IN, i);
			if (add_latch(graph, &loop, edge->ends[GRAPH_OUT]))
				repeats += edge->count;
		}
		if (!repeats || !has_one_exit(graph, &loop))
			continue;
		/* More than its entries would inflate the code around it, where lines reach that.
		 */
		uint64_t entries = header->count - MIN(header->count, repeats);
		uint64_t count = MAX(MIN(entries, header->count / LOOP_SMALL_SHARE), 1);
		for (uint32_t i = 0; i < loop.size; i++) {
			struct loop_counts *counts = &all[loop.blocks[i]];
			counts->least = MAX(counts->least, count);
			counts->header = MAX(counts->header, header->count);
		}
	}
	return all;
}
