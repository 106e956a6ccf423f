#include "core/profile/summary.h"

static void event_clear(void *event)
{
	g_free(((struct event_summary *)event)->name);
}

struct summary *summary_new(void)
{
	struct summary *summary = g_new0(struct summary, 1);
	summary->streams = ARRAY_OF(struct stream_summary);
	summary->events = ARRAY_OF(struct event_summary);
	g_array_set_clear_func(summary->events, event_clear);
	return summary;
}

void summary_free(void *pointer)
{
	struct summary *summary = pointer;
	g_array_unref(summary->streams);
	g_array_unref(summary->events);
	g_free(summary->problem);
	g_free(summary);
}

static int compare_streams(const struct stream_summary *a, const struct stream_summary *b)
{
	return COMPARE(a->cpu, b->cpu) ?: COMPARE(a->tid, b->tid);
}

static struct stream_summary *stream_at(const GArray *streams, size_t index)
{
	return &g_array_index(streams, struct stream_summary, index);
}

void summary_add(struct summary *summary, int32_t cpu, int32_t tid, const struct stats *stats)
{
	GArray *streams = summary->streams;
	struct stream_summary wanted = {.cpu = cpu, .tid = tid};
	size_t index = ARRAY_PARTITION(i, streams->len,
				       compare_streams(stream_at(streams, i), &wanted) < 0);
	if (index == streams->len || compare_streams(stream_at(streams, index), &wanted))
		g_array_insert_val(streams, index, wanted);
	stats_add(&stream_at(streams, index)->stats, stats);
}
