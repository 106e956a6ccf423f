#include "decoder/samples/tally.h"

#include "core/base/error.h"
#include "core/base/table.h"
#include "core/profile/periods.h"
#include "decoder/samples/branch_stacks.h"

enum {
	MAX_CONTEXTS = 4 << 20 /* beyond it, a sample with a new stack goes under a gap */
};

DEFINE_TABLE2(sample_table, location_t, at, uint32_t, context, uint64_t count, periods);
DEFINE_TABLE2(child_table, location_t, site, uint64_t, kind_and_parent, uint32_t context);
DEFINE_TABLE(root_table, const struct task *, task, uint32_t context);

struct tally {
	bool has_branch_stacks;
	bool seeks_ranges; /* some sample should have given them */
	const struct machine *machine;
	const struct decode_options *options;
	struct profile *profile;
	struct summary *summary;

	struct sample_table samples;
	struct child_table children;
	struct root_table roots;
	GHashTable *unannounced; /* of struct task, by tid; they borrow all that they point to */
	struct branch_stacks *branch_stacks;
};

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
				.summary = summary,
				.unannounced = g_hash_table_new_full(NULL, NULL, NULL, g_free),
				.branch_stacks = branch_stacks_new()};
	sample_table_init(&tally->samples);
	child_table_init(&tally->children);
	root_table_init(&tally->roots);
	return tally;
}

static const struct task *unannounced_task(struct tally *tally, struct sample_id who,
					   const struct task *process)
{
	struct task *task = g_hash_table_lookup(tally->unannounced, GINT_TO_POINTER(who.tid));
	if (task)
		return task;
	task = g_memdup2(process, sizeof(*task));
	task->pid = who.pid;
	task->tid = who.tid;
	if (!who.tid)
		task->name = "swapper";
	g_hash_table_insert(tally->unannounced, GINT_TO_POINTER(who.tid), task);
	return task;
}

struct raw_sample tally_sample_of(struct tally *tally, struct sample_id who)
{
	const struct machine *machine = tally->machine;
	const struct task *task = machine_task(machine, who.tid, who.time);
	/* A thread whose records were lost still shares its process's mappings. */
	const struct task *owner = task->index ? task : machine_task(machine, who.pid, who.time);
	return (struct raw_sample){
		.task = task->index || who.tid == -1 ? task : unannounced_task(tally, who, owner),
		.space = task_space(owner, who.time),
		.kernel = machine_kernel(machine, who.time),
		.time = who.time,
	};
}

static uint32_t root_of(struct tally *tally, const struct task *task)
{
	struct root_table_entry *slot = root_table_find(&tally->roots, task);
	if (!slot) {
		slot = root_table_add(&tally->roots, task);
		slot->context =
			profile_add_thread(tally->profile, task->pid, task->tid, task->name);
	}
	return slot->context;
}

/* 0 if it is new, and there is no room for it. */
static uint32_t child_of(struct tally *tally, uint32_t parent, enum context_kind kind,
			 location_t site)
{
	uint64_t key = (uint64_t)kind << 32 | parent;
	struct child_table_entry *slot = child_table_find(&tally->children, site, key);
	if (slot)
		return slot->context;
	if (kind == CONTEXT_CALL && tally->profile->contexts->len >= MAX_CONTEXTS)
		return 0;
	slot = child_table_add(&tally->children, site, key);
	slot->context = profile_add_context(tally->profile, parent, kind, site);
	return slot->context;
}

static uint32_t context_of(struct tally *tally, const struct raw_sample *sample,
			   struct map_cache *map_cache)
{
	uint32_t root = root_of(tally, sample->task);
	uint32_t context =
		sample->lacks_callers ? child_of(tally, root, CONTEXT_GAP, NOWHERE) : root;
	/* A return address can lie on the next line, or even in the next function. */
	for (size_t i = sample->caller_count; i--;) {
		context = child_of(tally, context, CONTEXT_CALL,
				   map_cache_locate(map_cache, sample->callers[i] - 1));
		if (!context)
			return child_of(tally, root, CONTEXT_GAP, NOWHERE);
	}
	return context;
}

static void add_address(struct tally *tally, const struct raw_sample *sample)
{
	struct map_cache map_cache = {.space = sample->space, .kernel = sample->kernel};
	uint32_t context = tally->options->stacks ? context_of(tally, sample, &map_cache) : 0;
	struct sample_table_entry *slot = sample_table_get(
		&tally->samples, map_cache_locate(&map_cache, sample->address), context);
	slot->count++;
	slot->periods += sample->period;
}

void tally_add(struct tally *tally, const struct raw_sample *sample)
{
	if (!scope_takes(&tally->options->scope, sample->task, sample->cpu))
		return;
	tally->profile->stats.samples++;
	tally->profile->periods += sample->period;
	if (tally->summary)
		summary_add(tally->summary, sample->cpu, sample->cpu == -1 ? sample->task->tid : -1,
			    &(struct stats){.samples = 1});

	if (tally->options->stacks || !tally->has_branch_stacks)
		add_address(tally, sample);
	if (!tally->options->flat)
		return;
	tally->seeks_ranges = tally->has_branch_stacks;
	branch_stacks_add(tally->branch_stacks, sample);
}

static void store_branch_stacks(struct tally *tally)
{
	size_t before = tally->profile->ranges->len;
	branch_stacks_finish(tally->branch_stacks, tally->machine, tally->profile);
	if (tally->seeks_ranges && tally->profile->ranges->len == before)
		warn(tally->options->warnings,
		     "no branch stack of %s bounds a range of code; if the machine cannot record "
		     "branches, as in many virtual ones, record without -b",
		     tally->profile->event);
	profile_normalize(tally->profile);
	periods_divide(tally->profile);
}

void tally_finish(struct tally *tally)
{
	struct profile *profile = tally->profile;
	TABLE_FOREACH(entry, &tally->samples) {
		struct sample_count sample = {entry->at, entry->count, entry->periods,
					      entry->context};
		if (tally->options->stacks)
			g_array_append_val(profile->context_samples, sample);
		sample.context = 0;
		if (tally->options->flat && !tally->has_branch_stacks)
			g_array_append_val(profile->samples, sample);
	}
	store_branch_stacks(tally);
	sample_table_clear(&tally->samples);
	child_table_clear(&tally->children);
	root_table_clear(&tally->roots);
	g_hash_table_unref(tally->unannounced);
	g_free(tally);
}
