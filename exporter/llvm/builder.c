#include "exporter/llvm/builder.h"

#include <string.h>

void builder_init(struct llvm_builder *builder, const struct profile *profile,
		  const struct executed *code)
{
	*builder = (struct llvm_builder){
		.profile = profile,
		.code = *code,
		.samples = sample_profile_new(),
		.parts = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
					       (GDestroyNotify)g_array_unref),
	};
	canonical_names_init(&builder->names);
	function_cache_init(&builder->functions);
}

void builder_clear(struct llvm_builder *builder)
{
	g_clear_pointer(&builder->probes, probes_free);
	canonical_names_clear(&builder->names);
	function_cache_clear(&builder->functions);
	g_hash_table_unref(builder->parts);
}

static void strip_suffix(char *name, const char *suffix)
{
	char *last = g_strrstr(name, suffix);
	if (last && last > name && !strchr(last + strlen(suffix), '.'))
		*last = '\0';
}

const char *builder_name(struct llvm_builder *builder, const char *name)
{
	struct canonical_names_entry *slot = canonical_names_get(&builder->names, name);
	if (!slot->canonical) {
		g_autofree char *copy = g_strdup(name);
		strip_suffix(copy, ".llvm.");
		strip_suffix(copy, ".part.");
		slot->canonical = sample_profile_name(builder->samples, copy);
	}
	return slot->canonical;
}

const struct frame *builder_frame_at(struct llvm_builder *builder, uint64_t offset)
{
	const struct frame *frame = binary_frame_at(builder->code.binary, offset);
	return frame && frame->function->in_dwarf ? frame : NULL;
}

const char *builder_function_at(struct llvm_builder *builder, location_t location)
{
	if (location_module(location) != builder->code.module->index)
		return NULL;
	struct frame frame;
	if (!binary_frame_over(builder->code.binary, location_offset(location), &(uint64_t){1},
			       &frame) ||
	    !frame.function->in_dwarf)
		return NULL;
	return frame_outermost(&frame)->function->name;
}

static const GArray *parts_named(struct llvm_builder *builder, const char *name)
{
	GArray *parts = g_hash_table_lookup(builder->parts, name);
	if (!parts) {
		parts = binary_parts_named(builder->code.binary, name);
		g_hash_table_insert(builder->parts, (void *)name, parts);
	}
	return parts;
}

/* Of several parts, the function's symbol marks the entry. */
static bool is_entry(struct llvm_builder *builder, const char *name, const GArray *parts,
		     const struct code_part *part)
{
	return parts->len == 1 ||
	       (part->symbol && g_str_equal(builder_name(builder, part->symbol), name));
}

const char *builder_callee_at(struct llvm_builder *builder, location_t location)
{
	const char *name = builder_function_at(builder, location);
	if (!name)
		return NULL;
	const GArray *parts = parts_named(builder, name);
	ARRAY_FOREACH(struct code_part, part, parts)
		if (part->start == location_offset(location) &&
		    is_entry(builder, name, parts, part))
			return builder_name(builder, name);
	return NULL;
}

void builder_add_total(struct llvm_builder *builder, struct sample_function *function,
		       uint64_t amount)
{
	do
		function->total += amount;
	while (!builder->samples->has_contexts && (function = function->caller));
}

/* Adds what the executed blocks leave of a function's part. */
static void add_gaps(struct llvm_builder *builder, const GArray *executed,
		     struct counted_block part)
{
	const struct counted_block *blocks = (const struct counted_block *)executed->data;
	size_t i = ARRAY_PARTITION(at, executed->len, blocks[at].end <= part.start);
	for (struct counted_block gap = part; gap.start < part.end; i++) {
		bool is_last = i == executed->len || blocks[i].start >= part.end;
		gap.end = is_last ? part.end : blocks[i].start;
		if (gap.start < gap.end)
			builder->keying->add_block(builder, &gap);
		gap.start = is_last ? part.end : blocks[i].end;
	}
}

static uint64_t count_at(const GArray *executed, uint64_t offset)
{
	const struct counted_block *blocks = (const struct counted_block *)executed->data;
	size_t i = ARRAY_PARTITION(at, executed->len, blocks[at].end <= offset);
	return i < executed->len && blocks[i].start <= offset ? blocks[i].count : 0;
}

/* The binary's own branches miss entries from other binaries, from untraced code and by signals. */
static void count_entries(struct llvm_builder *builder, const char *name, const GArray *blocks)
{
	const GArray *parts = parts_named(builder, name);
	uint64_t entries = 0;
	ARRAY_FOREACH(struct code_part, part, parts)
		if (is_entry(builder, name, parts, part))
			entries += count_at(blocks, part->start);
	if (!entries)
		return;
	struct sample_function *function =
		builder->context
			?: sample_profile_function(builder->samples, NULL, TOP_LEVEL,
						   builder_name(builder, name));
	function->head = MAX(function->head, entries);
}

/* To the compiler an absent line is unknown and a zero is cold, which takes a whole trace to say.
 */
static void complete_functions(struct llvm_builder *builder, const struct executed *code,
			       const GArray *blocks)
{
	g_autoptr(GHashTable) entered = g_hash_table_new(g_str_hash, g_str_equal);
	const char *previous = NULL;
	for (const struct range_count *range = code->ranges; range < code->ranges_end; range++) {
		const char *name = builder_function_at(builder, range->first);
		if (!name || name == previous || !g_hash_table_add(entered, (void *)name))
			continue;
		previous = name;
		if (!builder->samples->is_probe_based)
			count_entries(builder, name, blocks);
		if (!builder->code.is_whole)
			continue;
		const GArray *parts = parts_named(builder, name);
		ARRAY_FOREACH(struct code_part, part, parts)
			add_gaps(builder, blocks,
				 (struct counted_block){part->start, part->end, 0, range->isa});
	}
}

void builder_add_ranges(struct llvm_builder *builder, const struct executed *code)
{
	g_autoptr(GArray) blocks = executed_blocks(code);
	ARRAY_FOREACH(struct counted_block, block, blocks)
		builder->keying->add_block(builder, block);
	complete_functions(builder, code, blocks);
}

void builder_add_target(struct llvm_builder *builder, const struct branch_count *branch,
			const char *callee)
{
	struct sample_place call =
		builder->keying->find_call(builder, location_offset(branch->from));
	if (!call.function)
		return;
	struct sample_line *line = sample_profile_line(builder->samples, call.function, call.site);
	sample_line_target(line, callee)->count += branch->count;
}

void builder_raise_to_calls(struct sample_function *function)
{
	for (size_t i = 0; i < function->lines->len; i++) {
		struct sample_line *line = g_ptr_array_index(function->lines, i);
		if (!line->targets)
			continue;
		uint64_t calls = 0;
		ARRAY_FOREACH(struct sample_target, target, line->targets)
			calls += target->count;
		line->count = MAX(line->count, calls);
	}
}
