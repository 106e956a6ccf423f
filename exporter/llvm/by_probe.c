/* Counts by pseudo-probe. The copies of a probe add up, where those of a line would compete. */
#include "exporter/llvm/builder.h"

static struct sample_function *function_of(struct builder *builder, const struct probe_body *body)
{
	const char *name = builder_name(builder, body->name);
	struct sample_function *function = builder->context;
	if (body->caller)
		function = sample_profile_function(builder->samples,
						   function_of(builder, body->caller),
						   (struct sample_site){body->site, 0}, name);
	/* An inlined body whose call lost its probe belongs to no context. */
	else if (!function || function->name != name)
		function = sample_profile_function(builder->samples, NULL, TOP_LEVEL, name);
	function->checksum = body->checksum;
	return function;
}

static void add_code(struct builder *builder, uint64_t start, uint64_t end,
		     G_GNUC_UNUSED enum isa isa, uint64_t count)
{
	size_t left;
	for (const struct probe *probe = probes_within(builder->probes, start, end, &left); left;
	     probe++, left--) {
		struct sample_function *function = function_of(builder, probe->body);
		struct sample_site site = {probe->index, probe->discriminator};
		sample_profile_line(builder->samples, function, site)->count += count;
		builder_add_total(builder, function, count);
		if (probe->index == ENTRY_PROBE)
			function->head += count;
	}
}

static struct sample_place find_call(struct builder *builder, uint64_t offset)
{
	size_t left;
	for (const struct probe *probe = probes_within(builder->probes, offset, offset + 1, &left);
	     left; probe++, left--)
		if (probe->is_call)
			return (struct sample_place){function_of(builder, probe->body),
						     {probe->index, 0}};
	return (struct sample_place){0};
}

const struct keying keying_by_probe = {add_code, find_call};
