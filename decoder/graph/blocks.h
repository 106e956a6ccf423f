/*
 * The graph of the code that ran. Each block is decoded once, is shared by all workers and
 * processes, and links to the blocks that have followed it.
 */
#pragma once

#include "core/isa/isa.h"
#include "decoder/machine/space.h"

static inline location_t region_locate(const struct region *region, uint64_t offset)
{
	return location_at(region->module->index, region->offset + offset);
}

/* Straight-line code, up to the first instruction that the trace can report. */
struct block {
	location_t first;
	uint32_t size, instructions;
	int32_t displacement; /* of a direct branch's target, from the block's end */
	uint32_t after[2];    /* by outcome, the next block's number; 0 until it is known */
	uint8_t last_size;    /* of its last instruction */
	uint8_t isa, flow;
	bool conditional : 1;
	bool is_indirect : 1; /* only the trace knows its branch's target */
	bool leaves : 1;      /* that, or the target lies outside its region */
};

static inline location_t block_end(const struct block *block)
{
	return block->first + block->size;
}

static inline location_t block_last(const struct block *block)
{
	return block_end(block) - block->last_size;
}

/* A block and its outcome: twice the block's number, plus 1 if its branch was taken. */
typedef uint32_t edge_t;

static inline bool edge_is_taken(edge_t edge)
{
	return edge & 1;
}

/* On x86, a call to the next instruction only fetches its own address, and no stack gets it. */
static inline bool edge_calls(edge_t edge, const struct block *block)
{
	return edge_is_taken(edge) && flow_is_call(block->flow) &&
	       (block->is_indirect || block->displacement || !isa_is_x86(block->isa));
}

/* An open edge has a target that its block does not give. */
static inline bool edge_is_open(edge_t edge, const struct block *block)
{
	return edge_is_taken(edge) && block->leaves;
}

/* Of an edge that is not open. */
static inline location_t edge_target(edge_t edge, const struct block *block)
{
	return block_end(block) + (edge_is_taken(edge) ? block->displacement : 0);
}

enum {
	SLAB_BLOCKS = 1 << 16,
	MAX_SLABS = 1 << 15,
	BLOCK_INDEXES = 64,
};

struct blocks {
	struct block *slabs[MAX_SLABS];
	uint32_t count;		     /* numbers start at 1 */
	struct block_index *indexes; /* by address; many, so that workers seldom contend */
};

struct blocks *blocks_new(void);
void blocks_free(struct blocks *blocks);

static inline struct block *block_of(const struct blocks *blocks, edge_t edge)
{
	return &blocks->slabs[edge / 2 / SLAB_BLOCKS][edge / 2 % SLAB_BLOCKS];
}

/*
 * These two return the number of the block at `offset` in a loaded region. It has no instructions
 * if the bytes there are none. Any thread may call them.
 */

/* It ends at the next branch, barrier or system call, and with `ends_at_waits`, at FLOW_WAIT. */
uint32_t blocks_find(struct blocks *blocks, const struct region *region, uint64_t offset,
		     enum isa isa, bool ends_at_waits);

/* Straight-line code whose end the trace gives as an address. */
struct code_range {
	uint32_t size; /* in bytes, which must be readable */
	enum isa isa;
	enum flow flow;
	bool taken;
};

static inline uint64_t code_range_key(struct code_range range)
{
	return (uint64_t)range.size << 32 | range.isa << 16 | range.flow << 8 | range.taken;
}

uint32_t blocks_find_range(struct blocks *blocks, const struct region *region, uint64_t offset,
			   struct code_range range);
