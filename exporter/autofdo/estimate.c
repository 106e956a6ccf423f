/*
 * All instructions of a basic block run equally often, while samples pile up on a few of them. So
 * each sampled function is cut into blocks, and a block counts the mean of its instructions.
 */
#include "exporter/autofdo/estimate.h"

#include "core/base/error.h"
#include "symbolize/elf/elf_file.h"

enum {
	RUNS_PER_SAMPLE = 64, /* of one instruction; large, so that a long block's mean is whole */
};

struct basic_block {
	location_t first, last;
	struct instruction exit;
	uint64_t runs;
};

struct estimator {
	struct profile *profile;
	struct binary *binary;
	enum isa isa;
	const struct sample_count *samples, *samples_end; /* the binary's that are not used yet */
};

static struct instruction instruction_at(const struct estimator *estimator, location_t at)
{
	return binary_instruction(estimator->binary, estimator->isa, location_offset(at));
}

static int compare_locations(const void *left, const void *right)
{
	return COMPARE(*(const location_t *)left, *(const location_t *)right);
}

static GArray *jump_targets(const struct estimator *estimator, location_t start, location_t end)
{
	GArray *targets = ARRAY_OF(location_t);
	struct instruction instruction;
	for (location_t at = start;
	     at < end && (instruction = instruction_at(estimator, at)).length;
	     at += instruction.length)
		if (instruction.flow == FLOW_JUMP)
			g_array_append_vals(targets, &(location_t){at + instruction.displacement},
					    1);
	g_array_sort(targets, compare_locations);
	return targets;
}

static uint64_t take_samples_before(struct estimator *estimator, location_t end)
{
	uint64_t count = 0;
	for (; estimator->samples < estimator->samples_end && estimator->samples->at < end;
	     estimator->samples++)
		count += estimator->samples->count;
	return count;
}

/* Stops early at bytes that are no instruction. */
static GArray *cut_blocks(struct estimator *estimator, location_t start, location_t end)
{
	g_autoptr(GArray) targets = jump_targets(estimator, start, end);
	GArray *blocks = ARRAY_OF(struct basic_block);
	struct basic_block block = {.first = start};
	uint64_t instructions = 0;
	for (location_t at = start;
	     at < end && (block.exit = instruction_at(estimator, at)).length;) {
		block.last = at;
		at += block.exit.length;
		instructions++;
		if (at < end && !flow_is_branch(block.exit.flow) &&
		    instruction_at(estimator, at).length &&
		    !g_array_binary_search(targets, &at, compare_locations, NULL))
			continue;
		uint64_t total = take_samples_before(estimator, at) * RUNS_PER_SAMPLE;
		block.runs = (total + instructions - 1) / instructions;
		g_array_append_val(blocks, block);
		block.first = at;
		instructions = 0;
	}
	return blocks;
}

static uint64_t runs_from(const GArray *blocks, location_t first)
{
	const struct basic_block *all = (const struct basic_block *)blocks->data;
	size_t index = ARRAY_PARTITION(i, blocks->len, all[i].first < first);
	return index < blocks->len && all[index].first == first ? all[index].runs : 0;
}

/* A condition divides its block's runs as the two blocks that can follow have theirs. */
static uint64_t times_taken(const GArray *blocks, const struct basic_block *block,
			    location_t target)
{
	if (!block->exit.conditional)
		return block->runs;
	uint64_t taken = runs_from(blocks, target);
	uint64_t either = taken + runs_from(blocks, block->last + block->exit.length);
	return either ? (unsigned __int128)block->runs * taken / either : 0;
}

static void add_block(struct estimator *estimator, const GArray *blocks,
		      const struct basic_block *block)
{
	struct range_count range = {block->first, block->last, block->runs, .isa = estimator->isa};
	g_array_append_val(estimator->profile->ranges, range);
	if (block->exit.flow != FLOW_JUMP && block->exit.flow != FLOW_CALL)
		return;
	location_t target = block->last + block->exit.displacement;
	struct branch_count branch = {block->last, target, times_taken(blocks, block, target)};
	if (branch.count && location_module(target) == location_module(block->last))
		g_array_append_val(estimator->profile->branches, branch);
}

/*
 * A short entry often has no sample, and clang takes a function that is never entered for cold. It
 * ran as often as any block outside a loop, and else is given one sample.
 */
static void infer_entry(GArray *blocks)
{
	struct basic_block *all = (struct basic_block *)blocks->data;
	if (!blocks->len || all->runs)
		return;
	uint64_t runs = RUNS_PER_SAMPLE;
	location_t loop_start = UINT64_MAX; /* the lowest target of the jumps from here on */
	for (size_t i = blocks->len; i--;) {
		if (all[i].exit.flow == FLOW_JUMP)
			loop_start = MIN(loop_start, all[i].last + all[i].exit.displacement);
		else if (all[i].exit.flow == FLOW_INDIRECT_JUMP)
			loop_start = all->first;
		if (loop_start > all[i].last)
			runs = MAX(runs, all[i].runs);
	}
	all->runs = runs;
}

/* For code that cannot be cut into blocks. */
static void add_next_sample(struct estimator *estimator)
{
	const struct sample_count *sample = estimator->samples++;
	struct range_count range = {sample->at, sample->at, sample->count * RUNS_PER_SAMPLE,
				    .isa = estimator->isa};
	g_array_append_val(estimator->profile->ranges, range);
}

static void add_next_function(struct estimator *estimator)
{
	location_t at = estimator->samples->at;
	struct code_part function;
	if (estimator->isa == ISA_T32 ||
	    !binary_symbol_at(estimator->binary, location_offset(at), &function)) {
		add_next_sample(estimator);
		return;
	}
	uint32_t module = location_module(at);
	location_t end = location_at(module, function.end);
	g_autoptr(GArray) blocks = cut_blocks(estimator, location_at(module, function.start), end);
	if (!function.symbol || !strstr(function.symbol, ".cold"))
		infer_entry(blocks);
	ARRAY_FOREACH(const struct basic_block, block, blocks)
		if (block->runs)
			add_block(estimator, blocks, block);
	while (estimator->samples < estimator->samples_end &&
	       estimator->samples->at < MAX(end, at + 1))
		add_next_sample(estimator);
}

/* Where we cannot tell branches, code is taken in lone instructions, as which T32's serve. */
static enum isa isa_of(const struct elf_file *elf)
{
	enum isa isa;
	return elf_file_isa(elf, &isa) && (isa == ISA_A64 || isa_is_x86(isa)) ? isa : ISA_T32;
}

static const struct sample_count *first_sample_from(const GArray *samples, uint32_t module)
{
	const struct sample_count *all = (const struct sample_count *)samples->data;
	return all + ARRAY_PARTITION(i, samples->len, location_module(all[i].at) < module);
}

/* SPE gives the targets of indirect branches, which no estimate does. Direct ones are estimated. */
static void scale_recorded_branches(const struct estimator *estimator, uint32_t module)
{
	ARRAY_FOREACH(struct branch_count, branch, estimator->profile->branches)
		if (location_module(branch->from) == module &&
		    flow_is_indirect(instruction_at(estimator, branch->from).flow))
			branch->count *= RUNS_PER_SAMPLE;
}

/* Only the first `count` are sorted. */
static bool has_ranges(const GArray *ranges, size_t count, uint32_t module)
{
	const struct range_count *all = (const struct range_count *)ranges->data;
	size_t index = ARRAY_PARTITION(i, count, location_module(all[i].first) < module);
	return index < count && location_module(all[index].first) == module;
}

void estimate_from_samples(struct profile *profile, struct binaries *binaries,
			   const GPtrArray *modules, GPtrArray *warnings)
{
	size_t measured = profile->ranges->len;
	for (size_t i = 0; profile->samples->len && i < modules->len; i++) {
		const struct module *module = g_ptr_array_index(modules, i);
		struct binary *binary = binaries_find(binaries, module);
		if (!binary || !binary_elf(binary) ||
		    has_ranges(profile->ranges, measured, module->index))
			continue;
		struct estimator estimator = {
			profile,
			binary,
			isa_of(binary_elf(binary)),
			first_sample_from(profile->samples, module->index),
			first_sample_from(profile->samples, module->index + 1),
		};
		if (sampled_branches_add_ranges(profile, binary, estimator.isa, estimator.samples,
						estimator.samples_end - estimator.samples))
			continue;
		scale_recorded_branches(&estimator, module->index);
		while (estimator.samples < estimator.samples_end)
			add_next_function(&estimator);
	}
	if (profile->ranges->len == measured)
		return;
	profile_normalize(profile);
	warn(warnings,
	     "the profile is estimated from sampled addresses, so it is weaker than one from "
	     "branches; for a better one, record a trace, or use `perf record -b`");
}
