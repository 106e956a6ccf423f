/* Ranges from samples of single branches, which is what Arm SPE takes with its branch filter. */
#include "exporter/autofdo/estimate.h"

#include "core/base/table.h"

struct code {
	const struct binary *binary;
	enum isa isa;
};

static struct instruction instruction_at(const struct code *code, location_t at)
{
	return binary_instruction(code->binary, code->isa, location_offset(at));
}

/* Not quite all, since the hardware takes a system call for a branch. */
static bool are_branches(const struct code *code, const struct sample_count *samples, size_t count)
{
	double on_branches = 0, elsewhere = 0;
	for (size_t i = 0; i < count; i++) {
		bool is_branch = flow_is_branch(instruction_at(code, samples[i].at).flow);
		*(is_branch ? &on_branches : &elsewhere) += samples[i].count;
	}
	return on_branches > 20 * elsewhere;
}

static void add_range(struct profile *profile, const struct code *code, location_t first,
		      uint64_t count)
{
	struct range_count range = {first, first, count, .isa = code->isa};
	struct instruction last;
	while ((last = instruction_at(code, range.last)).length && !flow_is_branch(last.flow))
		range.last += last.length;
	if (last.length)
		g_array_append_val(profile->ranges, range);
}

bool sampled_branches_add_ranges(struct profile *profile, const struct binary *binary, enum isa isa,
				 const struct sample_count *samples, size_t count)
{
	struct code code = {binary, isa};
	if (!are_branches(&code, samples, count))
		return false;

	uint32_t module = location_module(samples->at);
	struct location_counts taken;
	location_counts_init(&taken);
	ARRAY_FOREACH(struct branch_count, branch, profile->branches)
		if (location_module(branch->from) == module)
			location_counts_get(&taken, branch->from)->count += branch->count;
	/* A timer's samples can pile up on a branch too, but say nothing of where it went. */
	bool has_targets = taken.used;
	ARRAY_FOREACH(struct branch_count, branch, profile->branches)
		if (has_targets && location_module(branch->to) == module)
			add_range(profile, &code, branch->to, branch->count);
	for (size_t i = 0; has_targets && i < count; i++) {
		struct instruction branch = instruction_at(&code, samples[i].at);
		uint64_t left = location_counts_get(&taken, samples[i].at)->count;
		if (branch.conditional && samples[i].count > left)
			add_range(profile, &code, samples[i].at + branch.length,
				  samples[i].count - left);
	}
	location_counts_clear(&taken);
	return has_targets;
}
