#include "decoder/workers/timeline.h"

#include "core/base/array.h"

/* In bytes of trace. */
enum {
	/* Beyond this, memory matters more than order. Misordered segments show as gaps. */
	MAX_WAITING = 80 << 20, /* a chunk from each of 256 CPUs fits */
	LOOKAHEAD = 2 << 20,
};

enum {
	MAX_NESTED_SIGNALS = 8
};

struct waiting_path {
	struct path *path;
	size_t next_segment;
	uint64_t serial;
};

/* A segment that is in order, and waits for the sink. */
struct queued {
	struct segment *segment;
	struct path *path;
};

struct thread_end {
	struct segment latest;
	struct segment *queued; /* the same in its path, while it is queued */
	bool has_execed;
	uint8_t signals;			  /* how many handlers it has entered, modulo 256 */
	uint64_t interrupted[MAX_NESTED_SIGNALS]; /* where the latest signals struck, or 0 */
};

struct timeline {
	struct sink *sink;
	GSequence *waiting;
	GArray *queue;
	size_t visited; /* of the queue */
	size_t waiting_weight, queued_weight;
	uint64_t serial;
	GArray *ends; /* of struct thread_end, by task */
	const struct machine *machine;
	uint64_t gaps;
	bool is_broken; /* some thread has a gap that no signal explains */
};

struct timeline *timeline_new(const struct machine *machine, struct sink *sink)
{
	struct timeline *timeline = g_new(struct timeline, 1);
	*timeline = (struct timeline){
		.sink = sink,
		.waiting = g_sequence_new(g_free),
		.queue = ARRAY_OF(struct queued),
		.ends = ARRAY_OF(struct thread_end),
		.machine = machine,
	};
	return timeline;
}

/* A segment's rough share of its path's memory. Counting steps would make it depend on the engine.
 */
static size_t weight_of(const struct path *path)
{
	return path->trace_size / path->segments->len + sizeof(struct segment);
}

static struct thread_end *end_of(const struct timeline *timeline, const struct task *task)
{
	if (task->index >= timeline->ends->len)
		g_array_set_size(timeline->ends, timeline->machine->tasks->len);
	return &g_array_index(timeline->ends, struct thread_end, task->index);
}

static struct segment *segment_at(const struct path *path, size_t index)
{
	return &g_array_index(path->segments, struct segment, index);
}

static int compare_waiting(const void *left, const void *right, G_GNUC_UNUSED void *unused)
{
	const struct waiting_path *a = left, *b = right;
	return COMPARE(segment_at(a->path, a->next_segment)->order,
		       segment_at(b->path, b->next_segment)->order)
		       ?: COMPARE(a->serial, b->serial);
}

static enum join classify(const struct segment *before, const struct segment *segment)
{
	if (!before->task)
		return JOIN_FIRST;
	if (before->stop == STOP_EXCEPTION && segment->enters_handler)
		return JOIN_HANDLER;
	if (before->stop == STOP_LOSS || !before->stop_address)
		return JOIN_GAP;
	bool resumes = before->stop == STOP_EXCEPTION
			       ? exception_returns_to(before->stop_address, segment->start_address)
			       : before->stop_address == segment->start_address;
	return resumes ? JOIN_RESUMES : JOIN_GAP;
}

static bool starts_function(const struct machine *machine, location_t location)
{
	const struct module *module = modules_at(machine->modules, location_module(location));
	uint64_t offset = location_offset(location), start;
	return module->index &&
	       machine->code->function_start(machine->code->self, module, offset, &start, NULL) &&
	       start == offset;
}

static bool returns_from_signal(struct thread_end *thread, uint64_t address)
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
static bool is_signal(const struct machine *machine, struct thread_end *thread,
		      const struct segment *segment)
{
	const struct segment *before = &thread->latest;
	if (before->stop != STOP_EXCEPTION)
		return false;
	if (returns_from_signal(thread, segment->start_address))
		return true;
	thread->interrupted[thread->signals++ % MAX_NESTED_SIGNALS] = before->stop_address;
	return starts_function(machine, segment->start);
}

static bool starts_thread(const struct machine *machine, const struct segment *segment)
{
	return segment->task->origin == TASK_FORKED ||
	       machine_is_entry_point(machine, segment->space, segment->start_address);
}

/* Whether the thread's flow has no break between its latest segment and this one. */
static bool is_continuous(const struct machine *machine, struct thread_end *thread,
			  const struct segment *segment)
{
	if (segment->join == JOIN_FIRST)
		return starts_thread(machine, segment);
	return segment->join != JOIN_GAP || is_signal(machine, thread, segment);
}

static bool was_traced_to_its_end(const struct thread_end *thread, const struct task *task)
{
	/* Recorders also list the threads that were there before, traced or not. */
	if (!thread->latest.task)
		return task->origin == TASK_SEEN;
	return thread->latest.stop == STOP_EXCEPTION && (task->exit_time || thread->has_execed);
}

/* Little in a recording says that it was strobed, filtered or started late, but the breaks in its
 * flow do. */
static bool is_whole(struct timeline *timeline)
{
	const GPtrArray *tasks = timeline->machine->tasks;
	for (size_t i = tasks->len; i--;) {
		const struct task *task = g_ptr_array_index(tasks, i);
		if (task->earlier && task->origin == TASK_EXECED)
			end_of(timeline, task->earlier)->has_execed = true;
		if (!was_traced_to_its_end(end_of(timeline, task), task))
			return false;
	}
	return !timeline->is_broken;
}

static void visit_oldest(struct timeline *timeline)
{
	struct queued oldest = g_array_index(timeline->queue, struct queued, timeline->visited++);
	if (timeline->sink)
		timeline->sink->visit(timeline->sink, oldest.segment);
	struct thread_end *end = end_of(timeline, oldest.segment->task);
	if (end->queued == oldest.segment)
		end->queued = NULL;
	timeline->queued_weight -= weight_of(oldest.path);
	if (oldest.segment == segment_at(oldest.path, oldest.path->segments->len - 1))
		path_free(oldest.path);
	if (2 * timeline->visited >= timeline->queue->len) {
		g_array_remove_range(timeline->queue, 0, timeline->visited);
		timeline->visited = 0;
	}
}

static void enqueue(struct timeline *timeline, struct path *path, struct segment *segment)
{
	struct thread_end *end = end_of(timeline, segment->task);
	segment->join = classify(&end->latest, segment);
	segment->steps = path->steps ? path->steps + segment->first_step : NULL;
	segment->store = path->store;
	timeline->gaps += segment->join == JOIN_GAP;
	timeline->is_broken =
		timeline->is_broken || !is_continuous(timeline->machine, end, segment);
	if (end->queued)
		end->queued->next = segment;
	end->latest = *segment;
	end->queued = segment;
	g_array_append_vals(timeline->queue, &(struct queued){segment, path}, 1);
	timeline->queued_weight += weight_of(path);
	size_t room = timeline->sink && timeline->sink->looks_ahead ? LOOKAHEAD : 0;
	while (timeline->queued_weight > room)
		visit_oldest(timeline);
}

static void release(struct timeline *timeline, uint64_t horizon)
{
	while (!g_sequence_is_empty(timeline->waiting)) {
		GSequenceIter *first = g_sequence_get_begin_iter(timeline->waiting);
		struct waiting_path *waiting = g_sequence_get(first);
		struct path *path = waiting->path;
		struct segment *segment = segment_at(path, waiting->next_segment);
		if (segment->order > horizon && timeline->waiting_weight <= MAX_WAITING)
			return;
		if (++waiting->next_segment == path->segments->len) {
			timeline->waiting_weight -= weight_of(path) * path->segments->len;
			g_sequence_remove(first);
		} else if (segment[1].order != segment->order) {
			g_sequence_sort_changed(first, compare_waiting, NULL);
		}
		enqueue(timeline, path, segment);
	}
}

void timeline_add(struct timeline *timeline, struct path *path, uint64_t horizon)
{
	if (path->segments->len) {
		struct waiting_path waiting = {path, 0, timeline->serial++};
		timeline->waiting_weight += weight_of(path) * path->segments->len;
		g_sequence_insert_sorted(timeline->waiting, g_memdup2(&waiting, sizeof(waiting)),
					 compare_waiting, NULL);
	} else {
		path_free(path);
	}
	release(timeline, horizon);
}

void timeline_finish(struct timeline *timeline, struct profile *profile)
{
	release(timeline, UINT64_MAX);
	while (timeline->queued_weight)
		visit_oldest(timeline);
	if (timeline->sink)
		timeline->sink->finish(timeline->sink);
	profile->stats.gaps += timeline->gaps;
	profile->is_whole = is_whole(timeline);
	g_sequence_free(timeline->waiting);
	g_array_unref(timeline->queue);
	g_array_unref(timeline->ends);
	g_free(timeline);
}
