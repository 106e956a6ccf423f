#include "core/base/spans.h"

void spans_add(GArray *spans, uint64_t start, uint64_t end, void *owner)
{
	struct span span = {start, end, owner, NULL};
	if (start < end)
		g_array_append_val(spans, span);
}

static int outermost_first(const void *left, const void *right)
{
	const struct span *a = left, *b = right;
	return COMPARE(a->start, b->start) ?: COMPARE(b->end, a->end);
}

static const struct span *first_to_reach(const struct span *span, uint64_t address)
{
	while (span && span->end <= address)
		span = span->outer;
	return span;
}

/* As a compiler's and a linker's tables mostly are. */
static bool is_sorted(const GArray *spans)
{
	const struct span *all = (const struct span *)spans->data;
	for (size_t i = 1; i < spans->len; i++)
		if (outermost_first(&all[i - 1], &all[i]) > 0)
			return false;
	return true;
}

void spans_sort(GArray *spans)
{
	if (!is_sorted(spans))
		g_array_sort(spans, outermost_first); /* stable */
	const struct span *previous = NULL;
	ARRAY_FOREACH(struct span, span, spans) {
		span->outer = first_to_reach(previous, span->start);
		previous = span;
	}
}

const struct span *spans_find_until(const GArray *spans, uint64_t address, uint64_t *until)
{
	const struct span *all = (const struct span *)spans->data;
	size_t next = ARRAY_PARTITION(i, spans->len, all[i].start <= address);
	const struct span *span = next ? first_to_reach(&all[next - 1], address) : NULL;
	if (next < spans->len)
		*until = MIN(*until, all[next].start);
	if (span)
		*until = MIN(*until, span->end);
	return span;
}

const struct span *spans_find(const GArray *spans, uint64_t address)
{
	return spans_find_until(spans, address, &(uint64_t){0});
}
