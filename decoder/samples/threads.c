#include "decoder/samples/threads.h"

struct threads {
	const struct machine *machine;
	GHashTable *unannounced; /* of struct task, by tid; they borrow all that they point to */
};

struct threads *threads_new(const struct machine *machine)
{
	struct threads threads = {machine, g_hash_table_new_full(NULL, NULL, NULL, g_free)};
	return g_memdup2(&threads, sizeof(threads));
}

void threads_free(struct threads *threads)
{
	g_hash_table_unref(threads->unannounced);
	g_free(threads);
}

static const struct task *unannounced_task(struct threads *threads, struct who who,
					   const struct task *process)
{
	struct task *task = g_hash_table_lookup(threads->unannounced, GINT_TO_POINTER(who.tid));
	if (task)
		return task;
	task = g_memdup2(process, sizeof(*task));
	task->pid = who.pid;
	task->tid = who.tid;
	if (!who.tid)
		task->name = "swapper";
	g_hash_table_insert(threads->unannounced, GINT_TO_POINTER(who.tid), task);
	return task;
}

struct raw_sample threads_sample(struct threads *threads, struct who who)
{
	const struct machine *machine = threads->machine;
	const struct task *task = machine_task(machine, who.tid, who.time);
	/* A thread whose records were lost still shares its process's mappings. */
	const struct task *owner = task->index ? task : machine_task(machine, who.pid, who.time);
	return (struct raw_sample){
		.task = task->index || who.tid == -1 ? task : unannounced_task(threads, who, owner),
		.space = task_space(owner, who.time),
		.kernel = machine_kernel(machine, who.time),
		.time = who.time,
	};
}
