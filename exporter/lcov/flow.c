#include "exporter/lcov/flow.h"

#include "core/base/table.h"

/* Each offset at which a block starts, and later that block's index plus 1. */
DEFINE_TABLE(leaders, uint64_t, offset, uint32_t number);

static uint64_t count_at(const struct flow_source *source, uint64_t offset)
{
	const struct counted_block *all = (const struct counted_block *)source->counts->data;
	size_t index = ARRAY_PARTITION(i, source->counts->len, all[i].end <= offset);
	return index < source->counts->len && all[index].start <= offset ? all[index].count : 0;
}

static const struct branch_count *branches_from(const struct executed *code, uint64_t offset)
{
	size_t count = code->branches_end - code->branches;
	return code->branches +
	       ARRAY_PARTITION(i, count, location_offset(code->branches[i].from) < offset);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `branch` is declared here. */
#define BRANCHES_FOREACH(branch, code, offset)                                \
	for (const struct branch_count *branch = branches_from(code, offset); \
	     branch < (code)->branches_end && location_offset(branch->from) == (offset); branch++)
/* NOLINTEND(bugprone-macro-parentheses) */

static bool ends_block(struct instruction instruction)
{
	return flow_is_branch(instruction.flow) && !flow_is_call(instruction.flow);
}

static void find_leaders(const struct flow_source *source, const struct code_part *part,
			 struct leaders *leaders)
{
	const struct executed *code = source->code;
	struct instruction instruction;
	for (uint64_t at = part->start; at < part->end; at += instruction.length ?: 1) {
		instruction = binary_instruction(code->binary, source->isa, at);
		if (!ends_block(instruction))
			continue;
		leaders_get(leaders, at + instruction.length);
		if (instruction.flow == FLOW_JUMP)
			leaders_get(leaders, at + instruction.displacement);
		BRANCHES_FOREACH(branch, code, at)
		if (location_module(branch->to) == code->module->index)
			leaders_get(leaders, location_offset(branch->to));
	}
}

/* A count also changes after a call that did not return, or where the trace has a gap. */
static void add_blocks(const struct flow_source *source, const struct code_part *part,
		       struct leaders *leaders, GArray *blocks)
{
	struct flow_block *block = NULL;
	for (uint64_t at = part->start; at < part->end; at = block->end) {
		uint64_t count = count_at(source, at);
		if (!block || count != block->count || leaders_find(leaders, at)) {
			struct flow_block new = {at, .part = part, .count = count,
						 .arrivals = ARRAY_OF(struct flow_edge)};
			g_array_append_val(blocks, new);
			block = &g_array_index(blocks, struct flow_block, blocks->len - 1);
			leaders_get(leaders, at)->number = blocks->len;
		}
		block->exit = binary_instruction(source->code->binary, source->isa, at);
		block->last = at;
		block->end = at + (block->exit.length ?: 1);
	}
}

static void add_edge(GArray *blocks, const struct leaders *leaders, uint64_t to,
		     struct flow_edge edge)
{
	const struct leaders_entry *leader = leaders_find(leaders, to);
	if (leader && leader->number && edge.count)
		g_array_append_val(
			g_array_index(blocks, struct flow_block, leader->number - 1).arrivals,
			edge);
}

static void add_edges(const struct flow_source *source, GArray *blocks,
		      const struct leaders *leaders, uint32_t from)
{
	const struct executed *code = source->code;
	struct flow_block *block = &g_array_index(blocks, struct flow_block, from);
	bool jumps = ends_block(block->exit);
	BRANCHES_FOREACH(branch, code, block->last)
	{
		block->taken += jumps ? branch->count : 0;
		if (jumps && location_module(branch->to) == code->module->index)
			add_edge(blocks, leaders, location_offset(branch->to),
				 (struct flow_edge){from, branch->count});
	}
	block->taken = MIN(block->taken, block->count);
	if (!jumps || block->exit.conditional)
		add_edge(blocks, leaders, block->end,
			 (struct flow_edge){from, block->count - block->taken});
	uint64_t returns = MIN(count_at(source, block->end), block->count), pad;
	if (flow_is_call(block->exit.flow) && returns < block->count &&
	    binary_landing_pad(code->binary, block->last, &pad))
		add_edge(blocks, leaders, pad, (struct flow_edge){from, block->count - returns});
}

static void clear_block(void *block)
{
	g_array_unref(((struct flow_block *)block)->arrivals);
}

GArray *flow_blocks(const struct flow_source *source, const GArray *parts)
{
	GArray *blocks = ARRAY_OF(struct flow_block);
	g_array_set_clear_func(blocks, clear_block);
	struct leaders leaders;
	leaders_init(&leaders);
	ARRAY_FOREACH(const struct code_part, part, parts)
		find_leaders(source, part, &leaders);
	ARRAY_FOREACH(const struct code_part, part, parts) {
		/* DWARF describes a function twice if several units had it, or after folding. */
		const struct leaders_entry *known = leaders_find(&leaders, part->start);
		if (!known || !known->number)
			add_blocks(source, part, &leaders, blocks);
	}
	for (uint32_t i = 0; i < blocks->len; i++)
		add_edges(source, blocks, &leaders, i);
	leaders_clear(&leaders);
	return blocks;
}
