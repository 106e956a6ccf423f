#include "exporter/stacks/notes.h"
#include "tests/exporter/hand_profile.h"

enum {
	CONTEXTS = 584, /* three full levels of eight calls each */
	SAMPLES = 3 * CONTEXTS,
};

/* What is left of the stacks after pruning. */
struct outcome {
	struct pruning pruning;
	const char *note;
	size_t samples;
	uint64_t total, under_main, with_lines;
};

static const struct frame *frame_of(const struct stacks *stacks, uint32_t place)
{
	return places_at(&stacks->places, place)->frame;
}

static bool is_under_main(const struct stacks *stacks, uint32_t index)
{
	const struct caller *caller = stacks_caller(stacks, index);
	return !stacks_is_root(stacks, index) &&
	       (g_str_equal(frame_of(stacks, caller->place)->function->name, "main") ||
		is_under_main(stacks, caller->parent));
}

static struct outcome prune(struct profile *profile, size_t budget)
{
	profile_normalize(profile);
	g_autoptr(Binaries) binaries = binaries_new(&(struct binary_search){0}, NULL);
	g_autoptr(Stacks) stacks = stacks_new(profile, binaries, DETAIL_LINES, budget, NULL);
	struct outcome outcome = {stacks->pruning,
				  .note = until_test_ends(stacks_describe_pruning(stacks))};
	outcome.samples = stacks->samples->len;
	ARRAY_FOREACH(const struct sample, sample, stacks->samples) {
		uint64_t instructions = sample->values[VALUE_COUNT];
		outcome.total += instructions;
		outcome.under_main += is_under_main(stacks, sample->caller) ? instructions : 0;
		outcome.with_lines += frame_of(stacks, sample->place)->line ? instructions : 0;
	}
	CHECK_EQUAL(outcome.total, outcome.pruning.total);
	CHECK_EQUAL(outcome.under_main, outcome.total);
	CHECK_EQUAL(outcome.with_lines, outcome.total - outcome.pruning.without_lines);
	return outcome;
}

static struct profile *large_profile(uint64_t *total)
{
	compile("program", NESTED_PROGRAM, "-g");
	struct profile *profile = profile_new();
	*total = 6 * add_large_thread(profile, add_module(profile, "program"), CONTEXTS);
	return profile;
}

TEST(detail_is_given_up_only_as_the_budget_demands)
{
	uint64_t total;
	g_autoptr(Profile) profile = large_profile(&total);
	struct outcome whole = prune(profile, SAMPLES);
	CHECK_EQUAL(whole.samples, SAMPLES);
	CHECK_EQUAL(whole.with_lines, total);
	CU_ASSERT_PTR_NULL(whole.note);

	struct outcome merged = prune(profile, SAMPLES - 1);
	CU_ASSERT(merged.samples < SAMPLES);
	CHECK_EQUAL(merged.total, total);
	CHECK_EQUAL(merged.pruning.without_callers, 0);

	/* The 8 hot calls keep their lines, and the 64 below them their call sites. */
	struct outcome pruned = prune(profile, 300);
	CHECK_EQUAL(pruned.samples, 8 * 3 + 64 * 2 * 2);
	CHECK_EQUAL(pruned.total, total);
	CHECK_EQUAL(pruned.pruning.without_lines, 6 * (64 + 512));
	CHECK_EQUAL(pruned.pruning.without_callers, 6 * 512);
}

TEST(outer_frames_of_a_light_thread_outlast_any_budget)
{
	uint64_t total;
	g_autoptr(Profile) profile = large_profile(&total);
	const struct module *module = modules_at(&profile->modules, 1);
	uint32_t context = profile_add_thread(profile, 2, 2, "light");
	for (int depth = 0; depth < 3; depth++)
		context = profile_add_context(profile, context, CONTEXT_CALL,
					      locate(module, depth < 2 ? "relay" : "main"));
	add_range(profile, context, locate(module, "work"), 1, 1);
	CHECK_EQUAL(prune(profile, 1).under_main, total + 1);
}
