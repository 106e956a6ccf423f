#include "library/branches/sideband.h"

#include "core/base/array.h"
#include "library/branches/stream.h"

struct sideband_writer {
	struct perf_writer *writer;
	struct binaries *binaries;
	kernel_time_t now, last_sample;

	/* What the records so far have told a reader. */
	GHashTable *task_by_tid, *space_by_pid;

	GHashTable *introduced; /* tasks */
	GSequence *exits;	/* those that have yet to exit, by time */
};

struct sideband_writer *sideband_writer_new(struct perf_writer *writer, struct binaries *binaries)
{
	struct sideband_writer *sideband = g_new(struct sideband_writer, 1);
	*sideband = (struct sideband_writer){
		.writer = writer,
		.binaries = binaries,
		.task_by_tid = g_hash_table_new(NULL, NULL),
		.space_by_pid = g_hash_table_new(NULL, NULL),
		.introduced = g_hash_table_new(NULL, NULL),
		.exits = g_sequence_new(NULL),
	};
	return sideband;
}

static const void *announced(GHashTable *table, int32_t id)
{
	return g_hash_table_lookup(table, GINT_TO_POINTER(id));
}

static void announce(GHashTable *table, int32_t id, const void *value)
{
	g_hash_table_insert(table, GINT_TO_POINTER(id), (void *)value);
}

/* Moves to `time`, but neither back nor past the sample, which may be NULL. */
static void advance(struct sideband_writer *sideband, kernel_time_t time,
		    const struct raw_sample *sample)
{
	sideband->now = MAX(sideband->now, sample ? MIN(time, sample->time) : time);
	perf_writer_set_moment(sideband->writer, sideband->now, sample ? MAX(sample->cpu, 0) : 0);
}

static void write_exits(struct sideband_writer *sideband, kernel_time_t before)
{
	while (!g_sequence_is_empty(sideband->exits)) {
		GSequenceIter *first = g_sequence_get_begin_iter(sideband->exits);
		const struct task *task = g_sequence_get(first);
		if (task->exit_time >= before)
			return;
		g_sequence_remove(first);
		if (announced(sideband->task_by_tid, task->tid) != task)
			continue;
		advance(sideband, task->exit_time, NULL);
		perf_write_exit(sideband->writer, perf_thread_of(task));
		announce(sideband->task_by_tid, task->tid, NULL);
		if (task->tid == task->pid)
			announce(sideband->space_by_pid, task->pid, NULL);
	}
}

static int compare_exits(const void *left, const void *right, G_GNUC_UNUSED void *unused)
{
	const struct task *a = left, *b = right;
	return COMPARE(a->exit_time, b->exit_time) ?: COMPARE(a->index, b->index);
}

/* A reader that goes by times alone must not apply a change to the samples before it. */
static void leave_last_sample(struct sideband_writer *sideband)
{
	sideband->now = MAX(sideband->now, sideband->last_sample + 1);
}

/* The fork that made the thread, though it may have run other programs since. */
static void write_fork(struct sideband_writer *sideband, const struct raw_sample *sample)
{
	const struct task *born = sample->task;
	while (born->origin == TASK_EXECED && born->earlier)
		born = born->earlier;
	if (born->origin != TASK_FORKED ||
	    (born != sample->task && announced(sideband->task_by_tid, born->tid)))
		return;
	advance(sideband, born->since, sample);
	perf_write_fork(sideband->writer, perf_thread_of(born),
			(struct perf_thread){born->parent.pid, born->parent.tid});
}

static void write_task(struct sideband_writer *sideband, const struct raw_sample *sample)
{
	const struct task *task = sample->task;
	if (announced(sideband->task_by_tid, task->tid))
		leave_last_sample(sideband);
	if (g_hash_table_add(sideband->introduced, (void *)task)) {
		write_fork(sideband, sample);
		if (task->exit_time)
			g_sequence_insert_sorted(sideband->exits, (void *)task, compare_exits,
						 NULL);
	}
	advance(sideband, task->since, sample);
	if (*task->name)
		perf_write_name(sideband->writer, perf_thread_of(task), task->name,
				task->origin == TASK_EXECED);
	announce(sideband->task_by_tid, task->tid, task);
	/* A fork or an exec has just given the process other mappings. */
	if (task->tid == task->pid)
		announce(sideband->space_by_pid, task->pid, NULL);
}

static void write_space(struct sideband_writer *sideband, struct perf_thread thread,
			const struct space *space, const struct raw_sample *sample)
{
	const struct space *before = announced(sideband->space_by_pid, thread.pid);
	if (before == space)
		return;
	if (before)
		leave_last_sample(sideband);
	announce(sideband->space_by_pid, thread.pid, space);
	advance(sideband, space->since, sample);
	g_autoptr(GArray) mappings = mappings_in_reading_order(space);
	ARRAY_FOREACH(const struct mapping, mapping, mappings) {
		struct perf_mapping shown = mapping_for_readers(sideband->binaries, mapping);
		perf_write_mapping(sideband->writer, thread, &shown);
	}
}

void sideband_write_before(struct sideband_writer *sideband, const struct raw_sample *sample)
{
	write_exits(sideband, sample->time);
	write_space(sideband, (struct perf_thread){KERNEL_PID, 0}, sample->kernel, sample);
	if (sample->task->pid != KERNEL_PID) {
		if (announced(sideband->task_by_tid, sample->task->tid) != sample->task)
			write_task(sideband, sample);
		write_space(sideband, perf_thread_of(sample->task), sample->space, sample);
	}
	advance(sideband, sample->time, sample);
	sideband->last_sample = sideband->now;
}

void sideband_writer_finish(struct sideband_writer *sideband)
{
	write_exits(sideband, UINT64_MAX);
	g_hash_table_unref(sideband->task_by_tid);
	g_hash_table_unref(sideband->space_by_pid);
	g_hash_table_unref(sideband->introduced);
	g_sequence_free(sideband->exits);
	g_free(sideband);
}
