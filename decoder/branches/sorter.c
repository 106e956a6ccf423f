#include "decoder/branches/sorter.h"

#include "core/base/array.h"

/* A copy of a sample, which its branches and callers follow. */
struct waiting_sample {
	struct waiting_sample *next;
	size_t size;
	enum sample_kind kind;
	struct raw_sample sample;
};

/* The samples of one time, in the order of arrival. */
struct time_bucket {
	kernel_time_t time;
	struct waiting_sample *first, **last;
};

struct sorter {
	struct sample_listener listener, *next;
	GSequence *buckets;
	struct time_bucket *recent; /* the last that was added to, or NULL */
	size_t room, used;
	kernel_time_t now; /* of the last sample passed on */
	kernel_time_t highest;
	kernel_time_t *by_task; /* the time of each one's last sample */
	bool wants_more;
};

static int compare_buckets(const void *left, const void *right, G_GNUC_UNUSED void *unused)
{
	const struct time_bucket *a = left, *b = right;
	return COMPARE(a->time, b->time);
}

static struct time_bucket *bucket_at(struct sorter *sorter, kernel_time_t time)
{
	if (sorter->recent && sorter->recent->time == time)
		return sorter->recent;
	GSequenceIter *found = g_sequence_lookup(
		sorter->buckets, &(struct time_bucket){.time = time}, compare_buckets, NULL);
	if (found)
		return g_sequence_get(found);
	struct time_bucket *bucket = g_new(struct time_bucket, 1);
	*bucket = (struct time_bucket){time, NULL, &bucket->first};
	g_sequence_insert_sorted(sorter->buckets, bucket, compare_buckets, NULL);
	return bucket;
}

static void *append(char **at, const void *bytes, size_t size)
{
	*at += size;
	return size ? memcpy(*at - size, bytes, size) : NULL;
}

static void hold(struct sorter *sorter, enum sample_kind kind, const struct raw_sample *sample)
{
	size_t branches_size = sample->branch_count * sizeof(*sample->branches);
	size_t callers_size = sample->caller_count * sizeof(*sample->callers);
	size_t size = sizeof(struct waiting_sample) + branches_size + callers_size;
	struct waiting_sample *copy = g_malloc(size);
	*copy = (struct waiting_sample){NULL, size, kind, *sample};
	char *at = (char *)(copy + 1);
	copy->sample.branches = append(&at, sample->branches, branches_size);
	copy->sample.callers = append(&at, sample->callers, callers_size);

	struct time_bucket *bucket = sorter->recent = bucket_at(sorter, sample->time);
	*bucket->last = copy;
	bucket->last = &copy->next;
	sorter->used += size;
}

static void pass_on(struct sorter *sorter, enum sample_kind kind, const struct raw_sample *sample)
{
	sorter->now = sample->time;
	sorter->wants_more = sorter->wants_more && sorter->next->take(sorter->next, kind, sample);
}

static void release_earliest(struct sorter *sorter)
{
	GSequenceIter *earliest = g_sequence_get_begin_iter(sorter->buckets);
	struct time_bucket *bucket = g_sequence_get(earliest);
	for (struct waiting_sample *waiting; (waiting = bucket->first); g_free(waiting)) {
		bucket->first = waiting->next;
		sorter->used -= waiting->size;
		pass_on(sorter, waiting->kind, &waiting->sample);
	}
	sorter->recent = NULL;
	g_sequence_remove(earliest);
}

static kernel_time_t ordered_time(struct sorter *sorter, const struct raw_sample *sample)
{
	/* Trace beyond the last AUX record has no time. */
	kernel_time_t time = sample->time == UINT64_MAX ? MAX(sorter->highest, sample->space->since)
							: sample->time;
	kernel_time_t *of_thread = &sorter->by_task[sample->task->index];
	*of_thread = MAX(time, MAX(*of_thread, sorter->now));
	sorter->highest = MAX(sorter->highest, *of_thread);
	return *of_thread;
}

static bool take(struct sample_listener *listener, enum sample_kind kind,
		 const struct raw_sample *sample)
{
	struct sorter *sorter = (struct sorter *)listener;
	struct raw_sample ordered = *sample;
	ordered.time = ordered_time(sorter, sample);
	if (ordered.time == sorter->now)
		pass_on(sorter, kind, &ordered);
	else
		hold(sorter, kind, &ordered);
	while (sorter->used > sorter->room)
		release_earliest(sorter);
	return sorter->wants_more;
}

static void end(struct sample_listener *listener)
{
	struct sorter *sorter = (struct sorter *)listener;
	while (sorter->used)
		release_earliest(sorter);
	g_sequence_free(sorter->buckets);
	g_free(sorter->by_task);
	g_free(sorter);
}

struct sample_listener *sorter_new(const struct machine *machine, size_t room,
				   struct sample_listener *next)
{
	struct sorter *sorter = g_new(struct sorter, 1);
	*sorter = (struct sorter){
		.listener = {.take = take, .end = end},
		.next = next,
		.buckets = g_sequence_new(g_free),
		.room = room,
		.by_task = g_new0(kernel_time_t, machine->tasks->len),
		.wants_more = true,
	};
	return &sorter->listener;
}
