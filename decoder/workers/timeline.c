#include "decoder/workers/timeline.h"

#include "core/base/array.h"
#include "decoder/workers/continuity.h"

/* In bytes of trace. */
enum {
	/* Beyond this, memory matters more than order. Misordered segments show as gaps. */
	MAX_WAITING = 80 << 20, /* a chunk from each of 256 CPUs fits */
	LOOKAHEAD = 2 << 20,
};

struct waiting_path {
	struct path *path;
	size_t next_segment;
	uint64_t serial;
};

/* A segment that has its place in the order, and that the sink has yet to visit. */
struct queued {
	struct segment *segment;
	struct path *path;
};

struct thread_end {
	struct segment latest;
	struct segment *queued; /* the same in its path, while it is queued */
};

struct timeline {
	struct sink *sink;
	GSequence *waiting;
	GArray *queue;
	size_t visited; /* of the queue */
	size_t waiting_weight, queued_weight;
	uint64_t serial;
	struct thread_end *ends; /* by task */
	struct continuity *continuity;
	uint64_t gaps;
};

struct timeline *timeline_new(const struct machine *machine, struct sink *sink)
{
	struct timeline *timeline = g_new(struct timeline, 1);
	*timeline = (struct timeline){
		.sink = sink,
		.waiting = g_sequence_new(g_free),
		.queue = ARRAY_OF(struct queued),
		.ends = g_new0(struct thread_end, machine->tasks->len),
		.continuity = continuity_new(machine),
	};
	return timeline;
}

/* A segment's share of its path's memory, roughly. Its steps would depend on the engine. */
static size_t weight_of(const struct path *path)
{
	return path->trace_size / path->segments->len + sizeof(struct segment);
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

static void visit_oldest(struct timeline *timeline)
{
	struct queued oldest = g_array_index(timeline->queue, struct queued, timeline->visited++);
	if (timeline->sink)
		timeline->sink->visit(timeline->sink, oldest.segment);
	struct thread_end *end = &timeline->ends[oldest.segment->task->index];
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
	struct thread_end *end = &timeline->ends[segment->task->index];
	segment->join = classify(&end->latest, segment);
	segment->steps = path->steps ? path->steps + segment->first_step : NULL;
	segment->store = path->store;
	timeline->gaps += segment->join == JOIN_GAP;
	continuity_add(timeline->continuity, &end->latest, segment);
	if (end->queued)
		end->queued->next = segment;
	*end = (struct thread_end){*segment, segment};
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
	profile->is_whole = continuity_finish(timeline->continuity);
	g_sequence_free(timeline->waiting);
	g_array_unref(timeline->queue);
	g_free(timeline->ends);
	g_free(timeline);
}
