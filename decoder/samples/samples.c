#include "decoder/samples/samples.h"

#include "core/base/error.h"
#include "core/base/table.h"
#include "decoder/samples/branch_stacks.h"
#include "decoder/samples/callers.h"
#include "decoder/samples/deferred.h"
#include "decoder/samples/event_names.h"
#include "decoder/samples/tally.h"

enum {
	WRONG_PATH = 1, /* in a branch entry's speculation field */
	SOME_BRANCHES = PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_ANY_RETURN |
			PERF_SAMPLE_BRANCH_IND_CALL | PERF_SAMPLE_BRANCH_ABORT_TX |
			PERF_SAMPLE_BRANCH_IN_TX | PERF_SAMPLE_BRANCH_NO_TX |
			PERF_SAMPLE_BRANCH_COND | PERF_SAMPLE_BRANCH_IND_JUMP |
			PERF_SAMPLE_BRANCH_CALL,
};

/* 52 days in nanoseconds. One overwritten period would outweigh all the others. */
#define MAX_PERIOD (UINT64_C(1) << 52)

DEFINE_TABLE2(counter_totals, uint64_t, id, uint32_t, thread, uint64_t value);
DEFINE_TABLE2(loop_table, location_t, from, location_t, to, bool is_known, is_loop);

struct perf_sample_reader {
	struct perf_file *file;
	const struct machine *machine;
	GPtrArray *events;
	bool wants_callers, wants_branches;
	struct tally *tally;
	struct counter_totals totals; /* each counter's last value, by its id */
	struct loop_table loops;      /* by a branch's two ends: whether it can follow itself */
	GArray *callers, *branches;
	struct deferred_chains *deferred; /* NULL until a sample needs them */
};

/* Between two branches of a filtered stack, any others may have been taken. */
static bool records_every_branch(const struct perf_event_attr *attr)
{
	uint64_t filter = attr->branch_sample_type;
	return attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
	       !(filter & PERF_SAMPLE_BRANCH_CALL_STACK) &&
	       (filter & PERF_SAMPLE_BRANCH_ANY || !(filter & SOME_BRANCHES));
}

/* Takes the period from the sample's counters, as perf does. False if it counts no chosen event. */
static bool read_period(struct perf_sample_reader *reader, const struct perf_event *writer,
			struct perf_sample *sample)
{
	struct perf_counter counter;
	if (!perf_sample_next_counter(sample, &counter))
		return g_ptr_array_find(reader->events, writer, NULL);
	sample->period = 0;
	do {
		if (!g_ptr_array_find(reader->events,
				      evlist_find(&reader->file->events, counter.id), NULL))
			continue;
		/* An inherited counter keeps a total for each thread. */
		uint64_t thread = sample->event->inherit ? (uint32_t)sample->tid : 0;
		struct counter_totals_entry *total =
			counter_totals_get(&reader->totals, counter.id, thread);
		sample->period += counter.value - MIN(total->value, counter.value);
		total->value = counter.value;
	} while (perf_sample_next_counter(sample, &counter));
	return sample->period;
}

static bool repeats_newest_branch(struct perf_sample_reader *reader, const struct raw_sample *raw)
{
	const struct raw_branch *newest = raw->branches;
	if (raw->branch_count < 2 || newest[0].from != newest[1].from ||
	    newest[0].to != newest[1].to)
		return false;
	struct map_cache map_cache = {.space = raw->space, .kernel = raw->kernel};
	location_t from = map_cache_locate(&map_cache, newest->from),
		   to = map_cache_locate(&map_cache, newest->to);
	if (from == NOWHERE && to == NOWHERE)
		return false;
	struct loop_table_entry *loop = loop_table_get(&reader->loops, from, to);
	if (!loop->is_known)
		loop->is_loop = branch_can_repeat(reader->machine, from, to);
	loop->is_known = true;
	return !loop->is_loop;
}

/* In the stacks that it makes from Arm SPE, perf also lists branches that were not taken. */
static bool was_taken(uint64_t flags)
{
	return bit_field(flags, 25, 24) != WRONG_PATH && !bit_field(flags, 33, 33);
}

static void read_branches(struct perf_sample_reader *reader, struct cursor entries,
			  struct raw_sample *raw)
{
	size_t count = entries.left / PERF_BRANCH_ENTRY_SIZE;
	g_array_set_size(reader->branches, MAX(count, reader->branches->len));
	struct raw_branch *branches = (struct raw_branch *)reader->branches->data;
	raw->branches = branches;
	for (const uint8_t *entry = entries.at; count--; entry += PERF_BRANCH_ENTRY_SIZE)
		if (was_taken(load_u64(entry + 16)))
			branches[raw->branch_count++] = (struct raw_branch){
				.from = load_u64(entry), .to = load_u64(entry + 8)};
	if (repeats_newest_branch(reader, raw)) {
		raw->branches++;
		raw->branch_count--;
	}
}

static void add_sample(struct perf_sample_reader *reader, const struct perf_record *record,
		       struct perf_sample *sample)
{
	kernel_time_t time = perf_events_are_timed(reader->file) ? sample->time : record->time;
	struct raw_sample raw =
		tally_sample_of(reader->tally, (struct sample_id){sample->pid, sample->tid, time});
	raw.cpu = sample->cpu;
	raw.period = sample->period;

	/* The addresses of a guest or a hypervisor mean nothing in the host's mappings. */
	unsigned mode = sample->is_off_cpu ? PERF_RECORD_MISC_USER
					   : record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	bool is_host = mode <= PERF_RECORD_MISC_USER;
	raw.address = is_host ? sample->address : 0;
	if (is_host && reader->wants_branches)
		read_branches(reader, sample->branches, &raw);
	if (is_host && reader->wants_callers) {
		if (sample->is_deferred) {
			reader->deferred = reader->deferred ?: deferred_chains_read(reader->file);
			sample->deferred_chain = deferred_chains_find(reader->deferred, sample);
		}
		raw.lacks_callers = !callers_find(reader->machine, raw.space, sample,
						  mode == PERF_RECORD_MISC_KERNEL, reader->callers);
		raw.callers = (const uint64_t *)reader->callers->data;
		raw.caller_count = reader->callers->len;
	}
	tally_add(reader->tally, &raw);
}

static void read_samples(struct perf_sample_reader *reader, struct perf_file *file,
			 const struct decode_options *options, struct stats *stats)
{
	uint64_t done = 0, total = 0;
	EVLIST_FOREACH(event, &file->events)
		total += event->samples;
	g_autoptr(PerfRecords) records = perf_records_new(file);
	for (struct perf_record record; perf_records_next(records, &record);) {
		if (record.type != PERF_RECORD_SAMPLE || !record.event)
			continue;
		tell_progress(options, ++done, total);
		struct perf_sample sample;
		bool is_whole = perf_sample_parse(&record, &sample);
		if (is_whole && !read_period(reader, record.event, &sample))
			continue;
		if (is_whole && sample.period <= MAX_PERIOD)
			add_sample(reader, &record, &sample);
		else
			stats->loss[LOSS_BROKEN_SAMPLE]++;
	}
}

static void describe(const struct perf_event *event, const struct decode_options *options,
		     struct summary *summary)
{
	const struct perf_event_attr *attr = &event->attr;
	summary->kind = records_every_branch(attr) ? INPUT_BRANCH_SAMPLES : INPUT_SAMPLES;
	summary->per_thread = !(attr->sample_type & PERF_SAMPLE_CPU);
	summary->has_timestamps = attr->sample_type & PERF_SAMPLE_TIME;
	if (options->flat && attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
	    !records_every_branch(attr))
		warn(options->warnings,
		     "the branch stacks of %s hold only some kinds of branch, so just the sampled "
		     "addresses are used; record with -b",
		     event->name);
}

void samples_decode(const struct recording *recording, GPtrArray *events,
		    const struct machine *machine, const struct decode_options *options,
		    struct profile *profile, struct summary *summary)
{
	const struct perf_event *first = g_ptr_array_index(events, 0);
	g_autofree char *name =
		events->len > 1 ? event_counter(first->name) : g_strdup(first->name);
	struct sampling sampling = {name, true};
	for (size_t i = 0; i < events->len; i++)
		sampling.has_branch_stacks &= records_every_branch(
			&((const struct perf_event *)g_ptr_array_index(events, i))->attr);
	struct tally *tally = tally_new(sampling, machine, options, profile, summary);
	describe(first, options, summary);

	g_autoptr(GArray) callers = ARRAY_OF(uint64_t);
	g_autoptr(GArray) branches = ARRAY_OF(struct raw_branch);
	struct perf_sample_reader reader = {.file = recording->file,
					    .machine = machine,
					    .events = events,
					    .wants_callers = options->stacks,
					    .wants_branches =
						    options->flat && sampling.has_branch_stacks,
					    .tally = tally,
					    .callers = callers,
					    .branches = branches};
	counter_totals_init(&reader.totals);
	loop_table_init(&reader.loops);
	read_samples(&reader, recording->file, options, &profile->stats);
	g_clear_pointer(&reader.deferred, deferred_chains_free);
	loop_table_clear(&reader.loops);
	counter_totals_clear(&reader.totals);
	tally_finish(tally);
}
