/* Turns the call stacks of a profile into LLVM's calling contexts. */
#include "exporter/llvm/builder.h"

#include "exporter/llvm/activations.h"

/* The context continues the caller's, through whatever was inlined around the call. */
static void choose_context(struct llvm_builder *builder, struct activation *activation)
{
	struct sample_place call = {0};
	if (activation->caller) {
		builder->context = activation->caller->samples;
		call = builder->keying->find_call(builder, location_offset(activation->site));
	}
	activation->samples = sample_profile_function(builder->samples, call.function, call.site,
						      activation->name);
	if (!builder->samples->is_probe_based)
		activation->samples->head += activation->entries;
}

static void add_context_ranges(struct llvm_builder *builder, const GArray *ranges)
{
	struct executed code = builder->code;
	code.ranges = (const struct range_count *)ranges->data;
	code.ranges_end = code.ranges + ranges->len;
	builder_add_ranges(builder, &code);
}

/* A line takes the largest count among its instructions, so a context needs all ranges at once. */
static void add_ranges(struct llvm_builder *builder, struct activations *activations)
{
	g_autoptr(GHashTable) by_context =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	ARRAY_FOREACH(struct range_count, range, builder->profile->context_ranges) {
		struct activation *owner =
			activations_at(activations, range->context, range->first);
		if (!owner)
			continue;
		GArray *ranges = g_hash_table_lookup(by_context, owner->samples);
		if (!ranges) {
			ranges = ARRAY_OF(struct range_count);
			g_hash_table_insert(by_context, owner->samples, ranges);
		}
		g_array_append_val(ranges, *range);
	}

	GHashTableIter iterator;
	void *context, *ranges;
	g_hash_table_iter_init(&iterator, by_context);
	while (g_hash_table_iter_next(&iterator, &context, &ranges)) {
		builder->context = context;
		add_context_ranges(builder, ranges);
	}
}

static void add_targets(struct llvm_builder *builder, struct activations *activations)
{
	ARRAY_FOREACH(struct context_call, call, builder->profile->context_calls) {
		struct activation *caller =
			activations_at(activations, call->context, call->branch.from);
		const char *callee = builder_callee_at(builder, call->branch.to);
		if (!caller || !callee)
			continue;
		builder->context = caller->samples;
		builder_add_target(builder, &call->branch, callee);
	}
}

/* No branch enters an inlined copy, so the first of its lines that ran stands for its entry. */
static uint64_t estimate_head(const struct sample_function *context)
{
	for (size_t i = 0; i < context->lines->len; i++) {
		const struct sample_line *line = g_ptr_array_index(context->lines, i);
		if (line->count)
			return line->count;
	}
	return 0;
}

/* The compiler meets an inlined call as a call again, and looks for its count in the caller. */
static void restore_call(struct llvm_builder *builder, struct sample_function *callee)
{
	if (!callee->head && !builder->samples->is_probe_based)
		callee->head = estimate_head(callee);
	if (!callee->head && !builder->code.is_whole)
		return;
	struct sample_line *line =
		sample_profile_line(builder->samples, callee->caller, callee->site);
	if (!callee->head)
		return;
	struct sample_target *target = sample_line_target(line, callee->name);
	if (!target->count) {
		target->count = callee->head;
		callee->caller->total += callee->head;
	}
}

/* A context in which nothing ran says no more than the zero at its call, and is dropped. */
static void finish_contexts(struct llvm_builder *builder, GPtrArray *contexts)
{
	for (size_t i = contexts->len; i--;) {
		struct sample_function *context = g_ptr_array_index(contexts, i);
		finish_contexts(builder, context->inlinees);
		builder_raise_to_calls(context);
		if (context->caller)
			restore_call(builder, context);
		if (!context->total && !context->inlinees->len)
			g_ptr_array_remove_index_fast(contexts, i);
	}
}

void builder_add_contexts(struct llvm_builder *builder)
{
	struct activations activations;
	activations_init(&activations, builder);
	for (size_t i = 0; i < activations.all->len; i++)
		choose_context(builder, g_ptr_array_index(activations.all, i));
	add_ranges(builder, &activations);
	add_targets(builder, &activations);
	finish_contexts(builder, builder->samples->functions);
	activations_clear(&activations);
}
