#include "decoder/samples/tally.h"

#include "core/base/error.h"
#include "core/base/table.h"
#include "decoder/samples/stretch.h"

enum {
	MAX_CONTEXTS = 4 << 20 /* beyond it, a new call stays in its caller's context */
};

struct tally {
	bool has_branch_stacks;
	bool seeks_ranges; /* some sample should have given them */
	const struct machine *machine;
	const struct decode_options *options;
	struct profile *profile;
	struct summary *summary;

	/* Contexts count from 1 in these keys, since a key cannot be all zeros. */
	struct table samples;	       /* by location and context; `extra` sums their periods */
	struct table children;	       /* by site and parent; `extra` is the context */
	struct table roots;	       /* by task; likewise */
	struct table ranges, branches; /* by their two ends */
	struct table steps; /* a range and the branch that ends it, by start and target; `extra` is
			       the end */
};

/* Finds a sample's addresses, most of which lie in the same mapping as the one before. */
struct locator {
	const struct raw_sample *sample;
	uint64_t start, size;
	location_t base;
};

static bool find_mapping(struct locator *locator, uint64_t address)
{
	const struct mapping *mapping = space_find(locator->sample->space, address);
	if (!mapping && locator->sample->kernel)
		mapping = space_find(locator->sample->kernel, address);
	if (!mapping || !mapping->module->index)
		return false;
	locator->start = mapping->extent.start;
	locator->size = mapping->extent.size;
	locator->base = location_at(mapping->module->index, mapping->extent.offset);
	return true;
}

static inline location_t locate(struct locator *locator, uint64_t address)
{
	if (G_UNLIKELY(address - locator->start >= locator->size) &&
	    !find_mapping(locator, address))
		return NOWHERE;
	return locator->base + (address - locator->start);
}

struct tally *tally_new(struct sampling sampling, const struct machine *machine,
			const struct decode_options *options, struct profile *profile,
			struct summary *summary)
{
	profile->event = g_strdup(sampling.event);
	struct tally *tally = g_new(struct tally, 1);
	*tally = (struct tally){.has_branch_stacks = sampling.has_branch_stacks,
				.machine = machine,
				.options = options,
				.profile = profile,
				.summary = summary};
	table_init(&tally->samples);
	table_init(&tally->children);
	table_init(&tally->roots);
	table_init(&tally->ranges);
	table_init(&tally->branches);
	table_init(&tally->steps);
	return tally;
}

static uint32_t root_of(struct tally *tally, const struct task *task)
{
	struct slot *slot = table_get(&tally->roots, (uintptr_t)task, 0);
	if (!slot->count++)
		slot->extra = profile_add_thread(tally->profile, task->pid, task->tid, task->name);
	return slot->extra;
}

static uint32_t child_of(struct tally *tally, uint32_t parent, location_t site)
{
	struct slot *slot = table_find(&tally->children, site, parent + 1);
	if (slot)
		return slot->extra;
	if (tally->profile->contexts->len >= MAX_CONTEXTS) {
		tally->profile->recursion_folded = true;
		return parent;
	}
	slot = table_add(&tally->children, site, parent + 1);
	slot->extra = profile_add_context(tally->profile, parent, CONTEXT_CALL, site);
	return slot->extra;
}

static uint32_t context_of(struct tally *tally, struct locator *locator)
{
	const struct raw_sample *sample = locator->sample;
	uint32_t context = root_of(tally, sample->task);
	/* A return address can lie on the next line, or after a call to abort in the next function.
	 */
	for (size_t i = sample->caller_count; i--;)
		context = child_of(tally, context, locate(locator, sample->callers[i] - 1));
	return context;
}

static void add_address(struct tally *tally, struct locator *locator, uint32_t context)
{
	location_t at = locate(locator, locator->sample->address);
	struct slot *slot = table_get(&tally->samples, at, context + 1);
	slot->count++;
	slot->extra += locator->sample->period;
}

static void add_pair(struct table *table, location_t a, location_t b, uint64_t count)
{
	if (a | b)
		table_get_hot(table, a, b)->count += count;
}

/* Where a range starts and where it leads nearly always tell its end, which saves a look-up. */
static inline void add_step(struct tally *tally, location_t first, location_t last,
			    location_t target)
{
	struct slot *step = table_get_hot(&tally->steps, first, target);
	if (G_LIKELY(step->extra == last) || !step->count) {
		step->extra = last;
		step->count++;
		return;
	}
	add_pair(&tally->ranges, first, last, 1);
	add_pair(&tally->branches, last, target, 1);
}

/* From the oldest branch on, each with the range that led to it. */
static void add_branches(struct tally *tally, struct locator locator)
{
	size_t count = locator.sample->branch_count, ranges = 0;
	location_t first = NOWHERE;
	uint64_t first_address = 0;
	for (size_t i = count; i--;) {
		const struct raw_branch *branch = &locator.sample->branches[i];
		location_t from = locate(&locator, branch->from), to = locate(&locator, branch->to);
		if (first && first <= from && from - first == branch->from - first_address) {
			add_step(tally, first, from, to);
			ranges++;
		} else if (branch->from) { /* else the entry is unused, or tracing began there */
			add_pair(&tally->branches, from, to, 1);
		}
		/* Like simpleperf, start no range on a return from code that is not recorded. */
		first = branch->from && !from ? NOWHERE : to;
		first_address = branch->to;
	}
	tally->profile->stats.loss[LOSS_BRANCH_PAIRS] += count - 1 - ranges;
}

void tally_add(void *self, const struct raw_sample *sample)
{
	struct tally *tally = self;
	if (!scope_takes(&tally->options->scope, sample->task, sample->cpu))
		return;
	tally->profile->stats.samples++;
	if (tally->summary)
		summary_add(tally->summary, sample->cpu, sample->cpu == -1 ? sample->task->tid : -1,
			    &(struct stats){.samples = 1});

	struct locator locator = {.sample = sample};
	if (tally->options->stacks)
		add_address(tally, &locator, context_of(tally, &locator));
	else if (!tally->has_branch_stacks)
		add_address(tally, &locator, 0);
	if (!counts_branches(tally->options))
		return;
	tally->seeks_ranges = tally->has_branch_stacks;
	if (sample->branch_count)
		add_branches(tally, locator);
}

static void store_ranges(struct tally *tally)
{
	size_t before = tally->profile->ranges->len;
	TABLE_FOREACH(entry, &tally->ranges) {
		struct range_count range = {
			.first = entry->a, .last = entry->b, .count = entry->count};
		if (stretch_check(tally->machine, &range))
			g_array_append_val(tally->profile->ranges, range);
		else
			tally->profile->stats.loss[LOSS_BRANCH_PAIRS] += range.count;
	}
	if (tally->seeks_ranges && tally->profile->ranges->len == before)
		warn(tally->options->warnings,
		     "no branch stack of %s bounds a range of code; if the machine cannot record "
		     "branches, as in many virtual ones, record without -b",
		     tally->profile->event);
}

void tally_finish(struct tally *tally)
{
	struct profile *profile = tally->profile;
	GArray *samples = tally->options->stacks ? profile->context_samples : profile->samples;
	TABLE_FOREACH(entry, &tally->samples) {
		struct sample_count sample = {entry->a, entry->count, entry->extra, entry->b - 1};
		g_array_append_val(samples, sample);
		sample.context = 0;
		if (tally->options->both && !tally->has_branch_stacks)
			g_array_append_val(profile->samples, sample);
	}
	TABLE_FOREACH(step, &tally->steps) {
		add_pair(&tally->ranges, step->a, step->extra, step->count);
		add_pair(&tally->branches, step->extra, step->b, step->count);
	}
	TABLE_FOREACH(entry, &tally->branches) {
		struct branch_count branch = {entry->a, entry->b, entry->count};
		g_array_append_val(profile->branches, branch);
	}
	store_ranges(tally);
	table_clear(&tally->samples);
	table_clear(&tally->children);
	table_clear(&tally->roots);
	table_clear(&tally->ranges);
	table_clear(&tally->branches);
	table_clear(&tally->steps);
	g_free(tally);
}
