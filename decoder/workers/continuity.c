#include "decoder/workers/continuity.h"

enum {
	MAX_NESTED_SIGNALS = 8
};

struct thread_flow {
	bool was_traced, is_in_kernel, has_execed;
	uint8_t signals;			  /* how many handlers it has entered, modulo 256 */
	uint64_t interrupted[MAX_NESTED_SIGNALS]; /* where the latest signals struck, or 0 */
};

struct continuity {
	const struct machine *machine;
	struct thread_flow *threads; /* by task */
	bool is_broken;
};

struct continuity *continuity_new(const struct machine *machine)
{
	struct continuity continuity = {machine, g_new0(struct thread_flow, machine->tasks->len),
					false};
	return g_memdup2(&continuity, sizeof(continuity));
}

static bool starts_function(const struct machine *machine, location_t location)
{
	const struct module *module = modules_at(machine->modules, location_module(location));
	uint64_t offset = location_offset(location), start;
	return module->index &&
	       machine->code->function_start(machine->code->self, module, offset, &start, NULL) &&
	       start == offset;
}

static bool returns_from_signal(struct thread_flow *thread, uint64_t address)
{
	for (size_t i = 0; i < MAX_NESTED_SIGNALS; i++) {
		if (thread->interrupted[i] &&
		    exception_returns_to(thread->interrupted[i], address)) {
			thread->interrupted[i] = 0;
			return true;
		}
	}
	return false;
}

/* In a whole trace, only the kernel moves a thread: into a signal's handler, and back. */
static bool is_signal(const struct continuity *continuity, struct thread_flow *thread,
		      const struct segment *before, const struct segment *segment)
{
	if (before->stop != STOP_EXCEPTION)
		return false;
	if (returns_from_signal(thread, segment->start_address))
		return true;
	thread->interrupted[thread->signals++ % MAX_NESTED_SIGNALS] = before->stop_address;
	return starts_function(continuity->machine, segment->start);
}

static bool starts_thread(const struct machine *machine, const struct segment *segment)
{
	return segment->task->origin == TASK_FORKED ||
	       machine_is_entry_point(machine, segment->space, segment->start_address);
}

void continuity_add(struct continuity *continuity, const struct segment *before,
		    const struct segment *segment)
{
	if (continuity->is_broken)
		return;
	struct thread_flow *thread = &continuity->threads[segment->task->index];
	thread->was_traced = true;
	thread->is_in_kernel = segment->stop == STOP_EXCEPTION;
	if (segment->join == JOIN_FIRST)
		continuity->is_broken = !starts_thread(continuity->machine, segment);
	else if (segment->join == JOIN_GAP)
		continuity->is_broken = !is_signal(continuity, thread, before, segment);
}

static bool was_traced_to_its_end(const struct thread_flow *thread, const struct task *task)
{
	/* Recorders also list the threads that were there before, traced or not. */
	if (!thread->was_traced)
		return task->origin == TASK_SEEN;
	return thread->is_in_kernel && (task->exit_time || thread->has_execed);
}

bool continuity_finish(struct continuity *continuity)
{
	const GPtrArray *tasks = continuity->machine->tasks;
	bool is_unbroken = !continuity->is_broken;
	for (size_t i = tasks->len; is_unbroken && i--;) {
		const struct task *task = g_ptr_array_index(tasks, i);
		if (task->earlier && task->origin == TASK_EXECED)
			continuity->threads[task->earlier->index].has_execed = true;
		is_unbroken = was_traced_to_its_end(&continuity->threads[i], task);
	}
	g_free(continuity->threads);
	g_free(continuity);
	return is_unbroken;
}
