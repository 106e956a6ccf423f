#include "exporter/stacks/prune.h"

enum {
	WEIGHT_BITS = 64,
	PROTECTED_PART = 100, /* a call that holds 1/100 of its thread is never negligible */
};

static uint64_t weight(const struct sample *sample)
{
	return sample->values[VALUE_COUNT];
}

/* Returns the number of bits in the heaviest weight that is not among the `wanted` heaviest. */
static unsigned light_bits(const GArray *samples, size_t wanted)
{
	size_t with_bits[WEIGHT_BITS + 1] = {0};
	ARRAY_FOREACH(const struct sample, sample, samples)
		with_bits[g_bit_storage(weight(sample))]++;
	unsigned bits = WEIGHT_BITS;
	for (size_t heavy = 0; bits && heavy + with_bits[bits] <= wanted; bits--)
		heavy += with_bits[bits];
	return bits;
}

/* Keeps the lines of at most `wanted` samples, and returns the weight that lost its lines. */
static uint64_t merge_light_lines(struct stacks *stacks, size_t wanted)
{
	unsigned bits = light_bits(stacks->samples, wanted);
	uint64_t merged = 0;
	ARRAY_FOREACH(struct sample, sample, stacks->samples) {
		if (g_bit_storage(weight(sample)) > bits)
			continue;
		const struct place *place = places_at(&stacks->places, sample->place);
		merged += place->frame->line ? weight(sample) : 0;
		sample->place = place->without_lines;
	}
	stacks_sum_equal_samples(stacks);
	return merged;
}

/* A caller while the tree is pruned. */
struct node {
	uint64_t weight; /* of all that ran under it */
	uint64_t protected_weight;
	bool negligible;
	uint32_t replacement; /* the "[pruned]" that stands for its descendants, or 0 */
	uint32_t destination; /* of its samples */
};

static struct node *weigh_callers(const struct stacks *stacks)
{
	struct node *nodes = g_new0(struct node, stacks->callers->len);
	ARRAY_FOREACH(const struct sample, sample, stacks->samples)
		nodes[sample->caller].weight += weight(sample);
	for (uint32_t i = stacks->callers->len; i--;)
		if (!stacks_is_root(stacks, i))
			nodes[stacks_caller(stacks, i)->parent].weight += nodes[i].weight;
	return nodes;
}

/*
 * Prunes within the calls that weigh less than `threshold`. The outermost of them keep their call
 * sites, so that the functions which made them keep their cumulative totals.
 */
static void prune_light_calls(struct stacks *stacks, uint64_t threshold, uint32_t pruned)
{
	struct node *nodes = weigh_callers(stacks);
	for (uint32_t i = 0, count = stacks->callers->len; i < count; i++) {
		struct caller caller = *stacks_caller(stacks, i);
		struct node *node = &nodes[i], *parent = &nodes[caller.parent];
		node->protected_weight =
			node == parent ? node->weight / PROTECTED_PART : parent->protected_weight;
		node->destination = i;
		if (parent->negligible) {
			if (!parent->replacement) {
				parent->replacement = stacks->callers->len;
				caller.place = pruned;
				g_array_append_val(stacks->callers, caller);
			}
			node->destination = node->replacement = parent->replacement;
		}
		node->negligible = node->weight < MIN(threshold, node->protected_weight);
	}
	ARRAY_FOREACH(struct sample, sample, stacks->samples)
		sample->caller = nodes[sample->caller].destination;
	g_free(nodes);
	samples_sort_by_caller(stacks->samples, stacks->callers->len);
	stacks_sum_equal_samples(stacks);
}

struct pruning stacks_prune(struct stacks *stacks, size_t budget)
{
	struct pruning pruning = {.unit = stacks->unit};
	ARRAY_FOREACH(const struct sample, sample, stacks->samples)
		pruning.total += weight(sample);
	if (stacks->samples->len <= budget)
		return pruning;
	pruning.without_lines = merge_light_lines(stacks, budget / 2);

	uint32_t pruned = places_named(&stacks->places, "[pruned]");
	for (uint64_t threshold = 4; stacks->samples->len > budget; threshold *= 4) {
		prune_light_calls(stacks, threshold, pruned);
		if (threshold > pruning.total / PROTECTED_PART)
			break;
	}
	ARRAY_FOREACH(const struct sample, sample, stacks->samples)
		if (stacks_caller(stacks, sample->caller)->place == pruned)
			pruning.without_callers += weight(sample);
	return pruning;
}

static void describe_part(GString *text, const struct pruning *pruning, uint64_t part,
			  const char *loss)
{
	char share[G_ASCII_DTOSTR_BUF_SIZE]; /* the same in every locale */
	if (part)
		g_string_append_printf(text, "the coldest %s%% of the %s %s; ",
				       g_ascii_formatd(share, sizeof(share), "%.3g",
						       100.0 * part / pruning->total),
				       pruning->unit, loss);
}

char *pruning_describe(const struct pruning *pruning)
{
	if (!pruning->without_lines && !pruning->without_callers)
		return NULL;
	GString *text = g_string_new("Pruned for size: ");
	describe_part(text, pruning, pruning->without_lines, "have no line numbers");
	describe_part(text, pruning, pruning->without_callers,
		      "have [pruned] for their inner callers");
	return g_string_free(g_string_append(text, "each function's own total is exact."), false);
}

GStrv stacks_notes(const struct profile *profile, const struct pruning *pruning)
{
	g_autoptr(GStrvBuilder) notes = g_strv_builder_new();
	if (profile->recursion_folded)
		g_strv_builder_add(
			notes,
			"Recursion is folded: a call site that recurs in a stack is shown once.");
	g_autofree char *pruned = pruning_describe(pruning);
	if (pruned)
		g_strv_builder_add(notes, pruned);
	return g_strv_builder_end(notes);
}
