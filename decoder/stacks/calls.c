#include "decoder/stacks/calls.h"

static void store(struct contexts *contexts, struct functions *functions, const struct block *block,
		  location_t target, uint32_t context, uint64_t count)
{
	if (!block_calls(block) && !functions_start_at(functions, target))
		return;
	struct context_call call = {{block->last, target, count}, context, context};
	if (block_calls(block))
		call.callee_context = contexts_child(contexts, context, block->last);
	g_array_append_val(contexts->profile->context_calls, call);
}

void calls_store(struct histogram *entries, const struct visits *visits,
		 struct functions *functions)
{
	struct contexts *contexts = visits->contexts;
	struct table indirect_blocks;
	table_init(&indirect_blocks);
	ARRAY_FOREACH(struct total, total, visits->totals) {
		const struct block *block = total->block;
		if (block->target != NOWHERE)
			store(contexts, functions, block, block->target, total->context,
			      total->count);
		else if (block->awaits_target)
			table_get(&indirect_blocks, block->number, 0)->pointer = block;
	}
	const struct table *counted = histogram_flush(entries);
	TABLE_FOREACH(entry, counted)
		store(contexts, functions, table_find(&indirect_blocks, entry->b >> 32, 0)->pointer,
		      entry->a, (uint32_t)entry->b, entry->count);
	table_clear(&indirect_blocks);
}
