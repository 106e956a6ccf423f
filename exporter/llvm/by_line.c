/* Counts by source line and discriminator. */
#include "core/base/cursor.h"
#include "exporter/llvm/builder.h"

/*
 * A discriminator packs a base, a duplication factor and a copy id, from the low bit up. Each takes
 * 1, 7 or 14 bits. Returns the lowest and shifts it out.
 */
static uint32_t take_field(uint32_t *packed)
{
	uint32_t bits = *packed;
	if (bits & 1) {
		*packed >>= 1;
		return 0;
	}
	bool is_long = bit_field(bits, 6, 6);
	*packed >>= is_long ? 14 : 7;
	return bit_field(bits, 5, 1) | (is_long ? bit_field(bits, 13, 7) << 5 : 0);
}

/* How many source iterations one execution stands for, after unrolling and vectorizing. */
static uint32_t duplication_factor(const struct llvm_builder *builder, uint32_t discriminator)
{
	if (builder->samples->is_flow_sensitive)
		return 1;
	take_field(&discriminator);
	return take_field(&discriminator) ?: 1;
}

static struct sample_site site_of(const struct llvm_builder *builder, const struct frame *frame)
{
	uint32_t discriminator = frame->discriminator;
	return (struct sample_site){
		(frame->line - frame->function->line) & 0xffff,
		builder->samples->is_flow_sensitive ? discriminator : take_field(&discriminator)};
}

static struct sample_function *function_of(struct llvm_builder *builder, const struct frame *frame)
{
	const struct frame *call = frame->caller;
	if (!call && builder->context)
		return builder->context;
	/* Line after line lies in the same function, and its callers take many look-ups. */
	struct function_cache_entry *known =
		function_cache_find(&builder->functions, frame->function, call);
	if (known && known->context == builder->context)
		return known->samples;
	struct sample_function *function =
		sample_profile_function(builder->samples, call ? function_of(builder, call) : NULL,
					call ? site_of(builder, call) : TOP_LEVEL,
					builder_name(builder, frame->function->name));
	known = function_cache_get(&builder->functions, frame->function, call);
	known->context = builder->context;
	known->samples = function;
	return function;
}

/* A run of instructions that share one frame. */
struct line_span {
	const struct frame *frame; /* NULL outside DWARF's functions */
	uint64_t weight; /* LLVM totals contexts in instructions, and plain profiles in bytes */
};

static void add_span(struct llvm_builder *builder, struct line_span span, uint64_t count)
{
	const struct frame *frame = span.frame;
	if (!frame)
		return;
	if (!builder->samples->is_flow_sensitive && probe_in_discriminator(frame->discriminator))
		builder->misses_probes = true;
	struct sample_function *function = function_of(builder, frame);
	struct sample_line *line =
		sample_profile_line(builder->samples, function, site_of(builder, frame));
	line->count = MAX(line->count, count * duplication_factor(builder, frame->discriminator));
	builder_add_total(builder, function, count * span.weight);
}

static void add_bytes(struct llvm_builder *builder, const struct counted_block *block)
{
	for (uint64_t at = block->start, size; at < block->end; at += size) {
		size = block->end - at;
		struct frame frame;
		if (binary_frame_over(builder->code.binary, at, &size, &frame) &&
		    frame.function->in_dwarf)
			add_span(builder, (struct line_span){&frame, size}, block->count);
	}
}

static void add_instructions(struct llvm_builder *builder, const struct counted_block *block)
{
	struct line_span span = {0};
	unsigned length;
	for (uint64_t at = block->start;
	     at < block->end &&
	     (length = binary_instruction(builder->code.binary, block->isa, at).length);
	     at += length) {
		const struct frame *frame = builder_frame_at(builder, at);
		if (frame != span.frame) {
			add_span(builder, span, block->count);
			span = (struct line_span){frame, 0};
		}
		span.weight++;
	}
	add_span(builder, span, block->count);
}

static void add_block(struct llvm_builder *builder, const struct counted_block *block)
{
	(builder->samples->has_contexts ? add_instructions : add_bytes)(builder, block);
}

static struct sample_place find_call(struct llvm_builder *builder, uint64_t offset)
{
	const struct frame *frame = builder_frame_at(builder, offset);
	if (!frame)
		return (struct sample_place){0};
	return (struct sample_place){function_of(builder, frame), site_of(builder, frame)};
}

const struct keying keying_by_line = {add_block, find_call};
