#include "exporter/autofdo/executed.h"

#include "core/base/error.h"

static const struct range_count *first_range_from(const GArray *ranges, uint32_t module)
{
	const struct range_count *all = (const struct range_count *)ranges->data;
	size_t index = ARRAY_PARTITION(i, ranges->len, location_module(all[i].first) < module);
	return all ? all + index : NULL;
}

static const struct branch_count *first_branch_from(const GArray *branches, uint32_t module)
{
	const struct branch_count *all = (const struct branch_count *)branches->data;
	size_t index = ARRAY_PARTITION(i, branches->len, location_module(all[i].from) < module);
	return all ? all + index : NULL;
}

bool executed_open(struct executed *code, const struct writer_input *input, GError **error)
{
	const struct profile *profile = input->profile;
	const struct module *module = g_ptr_array_index(input->modules, 0);
	*code = (struct executed){
		.module = module,
		.binary = binaries_find(input->binaries, module),
		.ranges = first_range_from(profile->ranges, module->index),
		.ranges_end = first_range_from(profile->ranges, module->index + 1),
		.branches = first_branch_from(profile->branches, module->index),
		.branches_end = first_branch_from(profile->branches, module->index + 1),
		.is_whole = profile->is_whole,
	};
	return code->binary || fail(error, ERROR_EMPTY, "%s %s", module->path,
				    binaries_problem(input->binaries, module));
}

enum flow executed_flow(const struct executed *code, const struct branch_count *branch)
{
	/* Only ranges know their instruction set. The nearest one before the branch holds it. */
	size_t after = ARRAY_PARTITION(i, (size_t)(code->ranges_end - code->ranges),
				       code->ranges[i].first <= branch->from);
	if (!after)
		return FLOW_NONE;
	return binary_instruction(code->binary, code->ranges[after - 1].isa,
				  location_offset(branch->from))
		.flow;
}

/* A place where the execution count changes. */
struct count_change {
	uint64_t offset;
	uint64_t change; /* modulo 2^64 */
	enum isa isa;
	bool is_start;
};

static int compare_steps(const void *left, const void *right)
{
	const struct count_change *a = left, *b = right;
	return COMPARE(a->offset, b->offset);
}

GArray *executed_blocks(const struct executed *code)
{
	g_autoptr(GArray) steps = ARRAY_OF(struct count_change);
	for (const struct range_count *range = code->ranges; range < code->ranges_end; range++) {
		uint64_t last = location_offset(range->last);
		uint64_t end = last + binary_instruction(code->binary, range->isa, last).length;
		struct count_change pair[] = {
			{location_offset(range->first), range->count, range->isa, true},
			{end, -range->count, range->isa, false},
		};
		g_array_append_vals(steps, pair, G_N_ELEMENTS(pair));
	}
	g_array_sort(steps, compare_steps);

	GArray *blocks = ARRAY_OF(struct counted_block);
	struct counted_block block = {0};
	ARRAY_FOREACH(struct count_change, step, steps) {
		block.end = step->offset;
		if (block.count && block.start < block.end)
			g_array_append_val(blocks, block);
		block.start = block.end;
		block.count += step->change;
		if (step->is_start)
			block.isa = step->isa;
	}
	return blocks;
}
