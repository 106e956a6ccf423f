/* Counts by pseudo-probe. The copies of a probe add up, where those of a line would compete. */
#include "core/base/cursor.h"
#include "exporter/llvm/builder.h"

/* An inlined body whose call lost its probe has no caller either, and belongs to no context. */
static struct sample_function *outermost(struct llvm_builder *builder, const char *name)
{
	if (builder->context && builder->context->name == name)
		return builder->context;
	return sample_profile_function(builder->samples, NULL, TOP_LEVEL, name);
}

static struct sample_function *function_of(struct llvm_builder *builder,
					   const struct probe_body *body)
{
	const char *name = builder_name(builder, body->name);
	struct sample_function *function =
		body->caller ? sample_profile_function(builder->samples,
						       function_of(builder, body->caller),
						       (struct sample_site){body->site, 0}, name)
			     : outermost(builder, name);
	function->checksum = body->checksum;
	return function;
}

static void add_block(struct llvm_builder *builder, const struct counted_block *block)
{
	size_t left;
	for (const struct probe *probe =
		     probes_within(builder->probes, block->start, block->end, &left);
	     left; probe++, left--) {
		struct sample_function *function = function_of(builder, probe->body);
		struct sample_site site = {probe->index, probe->discriminator};
		sample_profile_line(builder->samples, function, site)->count += block->count;
		builder_add_total(builder, function, block->count);
		if (probe->index == ENTRY_PROBE)
			function->head += block->count;
	}
}

uint32_t probe_in_discriminator(uint32_t discriminator)
{
	bool is_probe = bit_field(discriminator, 2, 0) == 7;
	bool is_call = bit_field(discriminator, 27, 26);
	bool shares_bits = bit_field(discriminator, 28, 28);
	return is_probe && is_call ? bit_field(discriminator, shares_bits ? 15 : 18, 3) : 0;
}

static struct sample_place find_call_in_dwarf(struct llvm_builder *builder,
					      const struct frame *frame)
{
	uint32_t index = frame ? probe_in_discriminator(frame->discriminator) : 0;
	if (!index)
		return (struct sample_place){0};
	const char *name = builder_name(builder, frame->function->name);
	struct sample_place outer = find_call_in_dwarf(builder, frame->caller);
	return (struct sample_place){outer.function ? sample_profile_function(builder->samples,
									      outer.function,
									      outer.site, name)
						    : outermost(builder, name),
				     {index, 0}};
}

static struct sample_place find_call(struct llvm_builder *builder, uint64_t offset)
{
	size_t left;
	for (const struct probe *probe = probes_within(builder->probes, offset, offset + 1, &left);
	     left; probe++, left--)
		if (probe->is_call)
			return (struct sample_place){function_of(builder, probe->body),
						     {probe->index, 0}};
	/* clang emits the probes of calls only for x86, and contexts need their calls. */
	if (builder->samples->has_contexts)
		return find_call_in_dwarf(builder, builder_frame_at(builder, offset));
	return (struct sample_place){0};
}

const struct keying keying_by_probe = {add_block, find_call};
