/* Until the log is finished, its calls are a binary heap with the shortest on top. */
#include "core/calls/log.h"

#include "core/base/array.h"

const char *cut_name(unsigned index)
{
	static const char *const names[CUT_KINDS] = {"entry",	  "gap",      "end",	   "switch",
						     "selection", "untraced", "tail calls"};
	return names[index];
}

static void logged_call_clear(void *call)
{
	g_clear_pointer(&((struct logged_call *)call)->callers, g_array_unref);
}

struct call_log *call_log_new(bool is_timeline, size_t budget, enum measure order)
{
	struct call_log *log = g_new(struct call_log, 1);
	*log = (struct call_log){is_timeline, budget, order, .calls = ARRAY_OF(struct logged_call),
				 .gaps = ARRAY_OF(struct logged_gap)};
	g_array_set_clear_func(log->calls, logged_call_clear);
	for (int measure = 0; measure < MEASURES; measure++)
		distribution_init(&log->whole[measure]);
	return log;
}

void call_log_free(struct call_log *log)
{
	for (int measure = 0; measure < MEASURES; measure++)
		distribution_clear(&log->whole[measure]);
	g_array_unref(log->calls);
	g_array_unref(log->gaps);
	g_free(log);
}

/* The longer comes first. */
static int compare_calls(const void *left, const void *right, void *log)
{
	const struct logged_call *a = left, *b = right;
	enum measure order = ((const struct call_log *)log)->order;
	return COMPARE(b->costs[order], a->costs[order])
		       ?: COMPARE(b->costs[MEASURE_INSTRUCTIONS], a->costs[MEASURE_INSTRUCTIONS])
				  ?: COMPARE(a->number, b->number);
}

static void add_to_figures(struct call_log *log, const struct logged_call *call, bool is_outermost)
{
	bool is_whole = !(call->cuts & ~CUT_UNTRACED);
	log->untraced_count += call->cuts == CUT_UNTRACED;
	for (int measure = 0; measure < MEASURES; measure++) {
		log->totals[measure] += is_outermost ? call->costs[measure] : 0;
		if (is_whole)
			distribution_add(&log->whole[measure], call->costs[measure]);
	}
}

bool call_log_count(struct call_log *log, const struct logged_call *call, bool is_outermost)
{
	if (!log->is_timeline)
		add_to_figures(log, call, is_outermost);
	if (!call->number) {
		log->unentered_count++;
		return false;
	}
	log->call_count++;
	return log->calls->len < log->budget ||
	       (log->budget && compare_calls(call, log->calls->data, log) < 0);
}

static void add_to_heap(struct call_log *log, const struct logged_call *call)
{
	size_t at = log->calls->len;
	struct logged_call *heap = (struct logged_call *)g_array_set_size(log->calls, at + 1)->data;
	for (; at && compare_calls(&heap[(at - 1) / 2], call, log) < 0; at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = *call;
}

static void replace_shortest(struct call_log *log, const struct logged_call *call)
{
	struct logged_call *heap = (struct logged_call *)log->calls->data;
	size_t at = 0, count = log->calls->len;
	logged_call_clear(heap);
	for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
		child +=
			child + 1 < count && compare_calls(&heap[child], &heap[child + 1], log) < 0;
		if (compare_calls(&heap[child], call, log) < 0)
			break;
		heap[at] = heap[child];
	}
	heap[at] = *call;
}

void call_log_keep(struct call_log *log, const struct logged_call *call)
{
	(log->calls->len < log->budget ? add_to_heap : replace_shortest)(log, call);
}

void call_log_add_gap(struct call_log *log, struct logged_gap gap)
{
	if (log->gap_count++ < log->budget && log->is_timeline)
		g_array_append_val(log->gaps, gap);
}

static int compare_numbers(const void *left, const void *right)
{
	return COMPARE(((const struct logged_call *)left)->number,
		       ((const struct logged_call *)right)->number);
}

void call_log_finish(struct call_log *log)
{
	if (log->is_timeline)
		g_array_sort(log->calls, compare_numbers);
	else
		g_array_sort_with_data(log->calls, compare_calls, log);
}
