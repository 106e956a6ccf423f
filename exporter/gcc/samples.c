#include "exporter/gcc/samples.h"

#include "exporter/gcc/completion.h"
#include "exporter/gcc/lines.h"

/* The code under one symbol, some of which ran. */
struct running_part {
	struct code_part part;
	enum isa isa;
};

static GArray *running_parts(const struct executed *code, const GArray *blocks)
{
	GArray *parts = ARRAY_OF(struct running_part);
	uint64_t listed = 0;
	ARRAY_FOREACH(struct counted_block, block, blocks) {
		struct position position;
		for (uint64_t at = MAX(block->start, listed);
		     at < block->end && position_at(code, at, &position) &&
		     position.symbol.end > at;
		     at = listed = position.symbol.end)
			g_array_append_vals(parts,
					    &(struct running_part){position.symbol, block->isa}, 1);
	}
	return parts;
}

static void add_functions(struct gcc_builder *builder, const struct graph_source *source,
			  const GArray *running)
{
	g_autoptr(GHashTable) added = g_hash_table_new(NULL, NULL);
	/* A cold part stands alone only if its function did not jump to it. */
	for (int cold = false; cold <= true; cold++) {
		ARRAY_FOREACH(struct running_part, first, running) {
			if (source_is_cold(&first->part) != cold ||
			    g_hash_table_contains(added, GSIZE_TO_POINTER(first->part.start)))
				continue;
			g_autoptr(GArray) parts = ARRAY_OF(struct code_part);
			g_array_append_val(parts, first->part);
			struct graph graph;
			graph_init(&graph, source, first->isa, parts);
			ARRAY_FOREACH(struct code_part, part, parts)
				g_hash_table_add(added, GSIZE_TO_POINTER(part->start));
			lines_count(builder, &graph);
			graph_clear(&graph);
		}
	}
}

/* The linker may have folded the function into one that ran. */
static bool code_ran(const struct graph_source *source, const char *name)
{
	g_autoptr(GArray) parts = binary_parts_named(source->code->binary, name);
	ARRAY_FOREACH(struct code_part, part, parts)
		if (graph_source_ran(source, part->start, part->end))
			return true;
	return false;
}

/* GCC makes a function with an empty record small, and one without a record as fast as it can. */
static void add_functions_that_never_ran(struct gcc_builder *builder,
					 const struct graph_source *source)
{
	g_autoptr(GPtrArray) names = binary_function_names(builder->code->binary);
	for (size_t i = 0; i < names->len; i++) {
		const char *name = g_ptr_array_index(names, i);
		if (*name && !g_hash_table_contains(builder->owners, name) &&
		    !code_ran(source, name))
			sample_profile_function(builder->samples, NULL, TOP_LEVEL,
						homes_stem(builder, name));
	}
}

static void add_target(struct gcc_builder *builder, const struct branch_count *branch,
		       const struct position *callee, GArray *calls)
{
	const struct executed *code = builder->code;
	struct position caller;
	if (!position_at(code, location_offset(branch->from), &caller))
		return;
	const char *name = homes_stem(builder, position_linkage_name(callee));
	bool can_inline = !flow_is_indirect(executed_flow(code, branch)) &&
			  binary_unit_at(code->binary, caller.symbol.start) ==
				  binary_unit_at(code->binary, callee->symbol.start);
	const struct body *body = homes_body(builder, &caller);
	ARRAY_FOREACH(struct home, home, body->homes) {
		struct sample_line *line = homes_line(builder, caller.frame, home);
		struct direct_call call = {homes_instance(builder, caller.frame, home->function),
					   line->site, name, homes_share(branch->count, body, home),
					   callee->symbol.end - callee->symbol.start};
		sample_line_target(line, name)->count += call.count;
		if (can_inline)
			g_array_append_val(calls, call);
	}
}

/* Those that GCC could inline also go into `calls`. */
static void add_calls(struct gcc_builder *builder, GArray *calls)
{
	const struct executed *code = builder->code;
	for (const struct branch_count *branch = code->branches; branch < code->branches_end;
	     branch++) {
		struct position callee;
		if (!position_of_callee(code, branch, &callee) || position_is_split_part(&callee))
			continue;
		if (position_is_loop_head(code, branch, &callee)) {
			struct sample_function *function = homes_top_level(builder, &callee);
			function->head -= MIN(function->head, branch->count);
		} else {
			add_target(builder, branch, &callee, calls);
		}
	}
}

static void build(struct gcc_builder *builder, const GArray *blocks)
{
	const struct executed *code = builder->code;
	g_autoptr(GHashTable) noreturn = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) simple = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) running = running_parts(code, blocks);
	struct graph_source source = {code, blocks, noreturn, simple};
	uint64_t running_bytes = 0;
	ARRAY_FOREACH(struct running_part, each, running) {
		graph_learn_callees(&source, each->isa, &each->part);
		running_bytes += each->part.end - each->part.start;
	}

	homes_find_parts(builder);
	add_functions(builder, &source, running);
	g_autoptr(GArray) calls = ARRAY_OF(struct direct_call);
	add_calls(builder, calls);
	inline_hot_calls(builder->samples, calls, running_bytes);
	complete_inlined_functions(builder->samples, builder->shared);
	complete_inlined_copies(builder->samples);
	if (code->is_whole && running->len)
		add_functions_that_never_ran(builder, &source);
	drop_uncertain_lines(builder->samples);
	sample_profile_sort(builder->samples);
}

struct sample_profile *gcc_samples_build(const struct executed *code, struct gcc_versions versions)
{
	g_autoptr(GArray) blocks = executed_blocks(code);
	struct gcc_builder builder;
	homes_init(&builder, code, versions, blocks);
	build(&builder, blocks);
	homes_clear(&builder);
	return builder.samples;
}
