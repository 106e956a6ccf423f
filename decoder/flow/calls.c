#include "decoder/flow/calls.h"

void calls_init(struct calls *calls)
{
	table_init(&calls->indirect);
}

static void store(struct contexts *contexts, struct functions *functions, const struct block *block,
		  location_t target, uint32_t context, uint64_t count)
{
	if (!count || !(block_calls(block) || functions_start_at(functions, target)))
		return;
	struct context_call call = {{block->last, target, count}, context, context};
	if (block_calls(block))
		call.callee_context = contexts_child(contexts, context, block->last);
	g_array_append_val(contexts->profile->context_calls, call);
}

void calls_finish(struct calls *calls, struct contexts *contexts, struct functions *functions)
{
	const struct table *totals = contexts_totals(contexts);
	TABLE_FOREACH(total, totals) {
		const struct block *block = (const void *)total->a;
		if (block->target != NOWHERE)
			store(contexts, functions, block, block->target, total->b, total->count);
	}
	TABLE_FOREACH(entry, &calls->indirect)
		store(contexts, functions, run_last_block((const void *)entry->extra), entry->a,
		      (uint32_t)entry->b, entry->count);
	table_clear(&calls->indirect);
}
