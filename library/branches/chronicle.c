#include "library/branches/chronicle.h"

#include "core/base/array.h"
#include "library/branches/mapping.h"

struct chronicle {
	struct perf_writer *writer;
	struct binaries *binaries;
	kernel_time_t now, last_sample;

	/* What a reader of the records so far believes. */
	GHashTable *task_by_tid, *space_by_pid;

	GHashTable *introduced; /* tasks */
	GSequence *leaving;	/* those that have yet to exit, by time */
};

struct chronicle *chronicle_new(struct perf_writer *writer, struct binaries *binaries)
{
	struct chronicle *chronicle = g_new(struct chronicle, 1);
	*chronicle = (struct chronicle){
		.writer = writer,
		.binaries = binaries,
		.task_by_tid = g_hash_table_new(NULL, NULL),
		.space_by_pid = g_hash_table_new(NULL, NULL),
		.introduced = g_hash_table_new(NULL, NULL),
		.leaving = g_sequence_new(NULL),
	};
	return chronicle;
}

static const void *belief(GHashTable *table, int32_t id)
{
	return g_hash_table_lookup(table, GINT_TO_POINTER(id));
}

static void set_belief(GHashTable *table, int32_t id, const void *value)
{
	g_hash_table_insert(table, GINT_TO_POINTER(id), (void *)value);
}

/* Moves to `time`, but neither back nor past the sample, which may be NULL. */
static void advance(struct chronicle *chronicle, kernel_time_t time,
		    const struct raw_sample *sample)
{
	chronicle->now = MAX(chronicle->now, sample ? MIN(time, sample->time) : time);
	perf_writer_set_moment(chronicle->writer, chronicle->now, sample ? MAX(sample->cpu, 0) : 0);
}

static void write_exits(struct chronicle *chronicle, kernel_time_t before)
{
	while (!g_sequence_is_empty(chronicle->leaving)) {
		GSequenceIter *first = g_sequence_get_begin_iter(chronicle->leaving);
		const struct task *task = g_sequence_get(first);
		if (task->exit_time >= before)
			return;
		g_sequence_remove(first);
		if (belief(chronicle->task_by_tid, task->tid) != task)
			continue;
		advance(chronicle, task->exit_time, NULL);
		perf_write_exit(chronicle->writer, perf_thread_of(task));
		set_belief(chronicle->task_by_tid, task->tid, NULL);
		if (task->tid == task->pid)
			set_belief(chronicle->space_by_pid, task->pid, NULL);
	}
}

static int compare_exits(const void *left, const void *right, G_GNUC_UNUSED void *unused)
{
	const struct task *a = left, *b = right;
	return COMPARE(a->exit_time, b->exit_time) ?: COMPARE(a->index, b->index);
}

/* A reader that goes by times alone must not apply a change to the samples before it. */
static void leave_last_sample(struct chronicle *chronicle)
{
	chronicle->now = MAX(chronicle->now, chronicle->last_sample + 1);
}

/* The fork that made the thread, though it may have run other programs since. */
static void write_birth(struct chronicle *chronicle, const struct raw_sample *sample)
{
	const struct task *born = sample->task;
	while (born->origin == TASK_EXECED && born->earlier)
		born = born->earlier;
	if (born->origin != TASK_FORKED ||
	    (born != sample->task && belief(chronicle->task_by_tid, born->tid)))
		return;
	advance(chronicle, born->since, sample);
	perf_write_fork(chronicle->writer, perf_thread_of(born),
			(struct perf_thread){born->parent.pid, born->parent.tid});
}

static void write_task(struct chronicle *chronicle, const struct raw_sample *sample)
{
	const struct task *task = sample->task;
	if (belief(chronicle->task_by_tid, task->tid))
		leave_last_sample(chronicle);
	if (g_hash_table_add(chronicle->introduced, (void *)task)) {
		write_birth(chronicle, sample);
		if (task->exit_time)
			g_sequence_insert_sorted(chronicle->leaving, (void *)task, compare_exits,
						 NULL);
	}
	advance(chronicle, task->since, sample);
	if (*task->name)
		perf_write_name(chronicle->writer, perf_thread_of(task), task->name,
				task->origin == TASK_EXECED);
	set_belief(chronicle->task_by_tid, task->tid, task);
	/* A fork or an exec has just given the process other mappings. */
	if (task->tid == task->pid)
		set_belief(chronicle->space_by_pid, task->pid, NULL);
}

static void write_space(struct chronicle *chronicle, struct perf_thread thread,
			const struct space *space, const struct raw_sample *sample)
{
	const struct space *before = belief(chronicle->space_by_pid, thread.pid);
	if (before == space)
		return;
	if (before)
		leave_last_sample(chronicle);
	set_belief(chronicle->space_by_pid, thread.pid, space);
	advance(chronicle, space->since, sample);
	SPACE_FOREACH(mapping, space) {
		struct perf_mapping shown = mapping_for_readers(chronicle->binaries, mapping);
		perf_write_mapping(chronicle->writer, thread, &shown);
	}
}

void chronicle_reach(struct chronicle *chronicle, const struct raw_sample *sample)
{
	write_exits(chronicle, sample->time);
	write_space(chronicle, (struct perf_thread){KERNEL_PID, 0}, sample->kernel, sample);
	if (sample->task->pid != KERNEL_PID) {
		if (belief(chronicle->task_by_tid, sample->task->tid) != sample->task)
			write_task(chronicle, sample);
		write_space(chronicle, perf_thread_of(sample->task), sample->space, sample);
	}
	advance(chronicle, sample->time, sample);
	chronicle->last_sample = chronicle->now;
}

void chronicle_finish(struct chronicle *chronicle)
{
	write_exits(chronicle, UINT64_MAX);
	g_hash_table_unref(chronicle->task_by_tid);
	g_hash_table_unref(chronicle->space_by_pid);
	g_hash_table_unref(chronicle->introduced);
	g_sequence_free(chronicle->leaving);
	g_free(chronicle);
}
