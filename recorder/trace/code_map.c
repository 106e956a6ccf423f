#include "recorder/trace/code_map.h"

#include "core/base/array.h"

static struct code_span *span_at(const GArray *spans, size_t index)
{
	return &g_array_index(spans, struct code_span, index);
}

static size_t first_ending_after(const GArray *spans, uint64_t address)
{
	return ARRAY_PARTITION(i, spans->len, span_at(spans, i)->end <= address);
}

/* Wherever they overlap. */
static bool have_same_code(const struct perf_mapping *a, const struct perf_mapping *b)
{
	return a == b ||
	       (g_str_equal(a->path, b->path) && build_id_equal(&a->build_id, &b->build_id) &&
		a->code_digest == b->code_digest &&
		(mapping_is_anonymous(a) || a->start - a->offset == b->start - b->offset));
}

const struct code_span *code_map_find(const GArray *spans, const struct perf_mapping *mapping,
				      uint64_t address)
{
	size_t index = first_ending_after(spans, address);
	const struct code_span *span = index < spans->len ? span_at(spans, index) : NULL;
	return span && span->start <= address && have_same_code(span->mapping, mapping) ? span
											: NULL;
}

static void insert_unless_empty(GArray *spans, size_t index, struct code_span span)
{
	if (span.start < span.end)
		g_array_insert_val(spans, index, span);
}

bool code_map_add(GArray *spans, const struct perf_mapping *mapping)
{
	const struct code_span added = {mapping->start, mapping->start + mapping->size, mapping};
	struct code_span before = {0}, after = {0};
	bool replaces = false;
	size_t index = first_ending_after(spans, added.start);
	while (index < spans->len && span_at(spans, index)->start < added.end) {
		const struct code_span *old = span_at(spans, index);
		replaces |= !have_same_code(old->mapping, mapping);
		if (old->start < added.start)
			before = (struct code_span){old->start, added.start, old->mapping};
		after = (struct code_span){added.end, old->end, old->mapping};
		g_array_remove_index(spans, index);
	}
	insert_unless_empty(spans, index, after);
	insert_unless_empty(spans, index, added);
	insert_unless_empty(spans, index, before);
	return replaces;
}
