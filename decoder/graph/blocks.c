#include "decoder/graph/blocks.h"

#include "core/base/memory.h"
#include "core/base/table.h"

enum {
	MAX_BLOCK_SIZE = 1 << 30
};

DEFINE_TABLE2(block_numbers, location_t, start, uint64_t, shape, uint32_t number);

struct block_index {
	GMutex lock;
	struct block_numbers numbers;
};

struct blocks *blocks_new(void)
{
	struct blocks *blocks = g_new0(struct blocks, 1);
	blocks->indexes = g_new0(struct block_index, BLOCK_INDEXES);
	for (size_t i = 0; i < BLOCK_INDEXES; i++) {
		g_mutex_init(&blocks->indexes[i].lock);
		block_numbers_init(&blocks->indexes[i].numbers);
	}
	return blocks;
}

void blocks_free(struct blocks *blocks)
{
	for (size_t i = 0; i < BLOCK_INDEXES; i++) {
		g_mutex_clear(&blocks->indexes[i].lock);
		block_numbers_clear(&blocks->indexes[i].numbers);
	}
	for (size_t i = 0; i <= blocks->count / SLAB_BLOCKS; i++)
		g_aligned_free(blocks->slabs[i]);
	g_free(blocks->indexes);
	g_free(blocks);
}

static uint32_t keep(struct blocks *blocks, struct block block)
{
	uint32_t number = __atomic_add_fetch(&blocks->count, 1, __ATOMIC_RELAXED);
	struct block **slab = &blocks->slabs[number / SLAB_BLOCKS];
	if (g_once_init_enter(slab))
		g_once_init_leave(slab, pages_reserve(SLAB_BLOCKS * sizeof(block)));
	*block_of(blocks, 2 * number) = block;
	return number;
}

/* Where a block ends. */
struct bounds {
	struct code_range range;
	bool is_given; /* else the range is only a limit, and the block ends at its first branch */
	bool ends_at_waits;
};

static bool ends_block(enum flow flow, struct bounds bounds)
{
	return !bounds.is_given && flow != FLOW_NONE && (flow != FLOW_WAIT || bounds.ends_at_waits);
}

static struct block decode(const struct region *region, uint64_t offset, struct bounds bounds)
{
	struct code_range range = bounds.range;
	struct block block = {.first = region_locate(region, offset), .isa = range.isa};
	struct instruction last = {0};
	while (block.size < range.size && !ends_block(last.flow, bounds)) {
		struct instruction next = isa_decode(range.isa, region->bytes + offset + block.size,
						     range.size - block.size);
		if (!next.length)
			break;
		last = next;
		block.size += last.length;
		block.instructions++;
	}
	block.flow = ends_block(last.flow, bounds) ? last.flow : range.flow;
	block.last_size = last.length;
	block.conditional = last.conditional;
	block.displacement = last.displacement - last.length;
	/* The flows differ where only the reference engine can decode the instruction. */
	block.is_indirect = flow_is_indirect(block.flow) || block.flow != last.flow;
	block.leaves =
		block.is_indirect || offset + block.size + block.displacement >= region->readable;
	return block;
}

static uint32_t find(struct blocks *blocks, const struct region *region, uint64_t offset,
		     uint64_t shape, struct bounds bounds)
{
	/* Neighbours share an index, as they are mostly looked up together. */
	struct block_index *index = &blocks->indexes[offset / 4096 % BLOCK_INDEXES];
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&index->lock);
	struct block_numbers_entry *slot =
		block_numbers_get(&index->numbers, location_at(region->index, offset), shape);
	if (!slot->number)
		slot->number = keep(blocks, decode(region, offset, bounds));
	return slot->number;
}

uint32_t blocks_find(struct blocks *blocks, const struct region *region, uint64_t offset,
		     enum isa isa, bool ends_at_waits)
{
	struct code_range room = {MIN(region->readable - offset, MAX_BLOCK_SIZE), .isa = isa};
	return find(blocks, region, offset, isa << 1 | ends_at_waits,
		    (struct bounds){room, .ends_at_waits = ends_at_waits});
}

uint32_t blocks_find_range(struct blocks *blocks, const struct region *region, uint64_t offset,
			   struct code_range range)
{
	range.taken = false;
	return find(blocks, region, offset, code_range_key(range),
		    (struct bounds){range, .is_given = true});
}
