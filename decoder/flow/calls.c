#include "decoder/flow/calls.h"

void calls_init(struct calls *calls)
{
	table_init(&calls->entries);
}

void calls_add(struct calls *calls, const struct entry *entries, size_t count)
{
	for (const struct entry *entry = entries; entry < entries + count; entry++)
		table_get_hot(&calls->entries, entry->target,
			      (uint64_t)entry->exit_number << 32 | entry->context)
			->count++;
}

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

void calls_finish(struct calls *calls, struct contexts *contexts, struct functions *functions)
{
	struct table indirect_blocks;
	table_init(&indirect_blocks);
	const struct table *totals = contexts_totals(contexts);
	TABLE_FOREACH(total, totals) {
		const struct block *block = (const void *)total->a;
		if (block->target != NOWHERE)
			store(contexts, functions, block, block->target, total->b, total->count);
		else if (block->awaits_target)
			table_get(&indirect_blocks, block->number, 0)->pointer = block;
	}
	TABLE_FOREACH(entry, &calls->entries)
		store(contexts, functions, table_find(&indirect_blocks, entry->b >> 32, 0)->pointer,
		      entry->a, (uint32_t)entry->b, entry->count);
	table_clear(&calls->entries);
	table_clear(&indirect_blocks);
}
