#include "decoder/flow/timeline.h"

#include "core/base/array.h"

/* Beyond this, memory matters more than order. Misordered segments show as gaps. */
enum {
	MAX_WAITING_BYTES = 80 << 20 /* a piece from each of 256 CPUs fits */
};

struct waiting_path {
	struct path *path;
	size_t next_segment;
	uint64_t serial;
};

struct timeline {
	struct sink *sink;
	GSequence *waiting;
	size_t waiting_bytes;
	uint64_t serial;
	struct segment *latest; /* by task */
	uint64_t gaps;
};

struct timeline *timeline_new(const struct machine *machine, struct sink *sink)
{
	struct timeline *timeline = g_new(struct timeline, 1);
	*timeline = (struct timeline){
		.sink = sink,
		.waiting = g_sequence_new(g_free),
		.latest = g_new0(struct segment, machine->tasks->len),
	};
	return timeline;
}

/* Its memory, roughly. The number of its steps would depend on what its worker had learned. */
static size_t weight_of(const struct path *path)
{
	return path->trace_size + path->segments->len * sizeof(struct segment);
}

static const struct segment *next_segment(const struct waiting_path *waiting)
{
	return &g_array_index(waiting->path->segments, struct segment, waiting->next_segment);
}

static int compare_waiting(const void *left, const void *right, G_GNUC_UNUSED void *unused)
{
	const struct waiting_path *a = left, *b = right;
	return COMPARE(next_segment(a)->order, next_segment(b)->order)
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
	/* The kernel restarts a system call, or skips an instruction that it has emulated. */
	int64_t skip = segment->start_address - before->stop_address;
	bool is_adjusted =
		before->stop == STOP_EXCEPTION && (skip == -2 || skip == -4 || skip == 4);
	return !skip || is_adjusted ? JOIN_RESUMES : JOIN_GAP;
}

static void visit(struct timeline *timeline, const struct path *path, const struct segment *segment)
{
	struct segment *before = &timeline->latest[segment->task->index];
	enum join join = classify(before, segment);
	timeline->gaps += join == JOIN_GAP;
	*before = *segment;
	if (timeline->sink)
		timeline->sink->visit(timeline->sink, segment, path->steps + segment->first_step,
				      join);
}

static void release(struct timeline *timeline, uint64_t horizon)
{
	while (!g_sequence_is_empty(timeline->waiting)) {
		GSequenceIter *first = g_sequence_get_begin_iter(timeline->waiting);
		struct waiting_path *waiting = g_sequence_get(first);
		const struct segment *segment = next_segment(waiting);
		if (segment->order > horizon && timeline->waiting_bytes <= MAX_WAITING_BYTES)
			return;
		visit(timeline, waiting->path, segment);
		if (++waiting->next_segment < waiting->path->segments->len) {
			if (next_segment(waiting)->order != segment->order)
				g_sequence_sort_changed(first, compare_waiting, NULL);
			continue;
		}
		timeline->waiting_bytes -= weight_of(waiting->path);
		path_free(waiting->path);
		g_sequence_remove(first);
	}
}

void timeline_add(struct timeline *timeline, struct path *path, uint64_t horizon)
{
	if (path->segments->len) {
		struct waiting_path waiting = {path, 0, timeline->serial++};
		timeline->waiting_bytes += weight_of(path);
		g_sequence_insert_sorted(timeline->waiting, g_memdup2(&waiting, sizeof(waiting)),
					 compare_waiting, NULL);
	} else {
		path_free(path);
	}
	release(timeline, horizon);
}

uint64_t timeline_finish(struct timeline *timeline)
{
	release(timeline, UINT64_MAX);
	if (timeline->sink)
		timeline->sink->finish(timeline->sink);
	uint64_t gaps = timeline->gaps;
	g_sequence_free(timeline->waiting);
	g_free(timeline->latest);
	g_free(timeline);
	return gaps;
}
