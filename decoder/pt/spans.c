#include "decoder/pt/spans.h"

#include "core/base/array.h"
#include "decoder/pt/overlap.h"
#include "proto/perf_data.h"

enum {
	MAX_PADDING = 7
};

static struct pt_span *last_span(GArray *spans)
{
	return &g_array_index(spans, struct pt_span, spans->len - 1);
}

static void add_span(GArray *spans, struct pt_span span)
{
	/* All the parts of one AUX record's range share its window of time. */
	if (spans->len) {
		const struct pt_span *last = last_span(spans);
		span.after = span.until == last->until ? last->after : last->until;
	}
	g_array_append_val(spans, span);
}

static uint64_t unpadded_size(const struct payload *payload, const struct payload *next)
{
	uint64_t distance = next->position - payload->position;
	bool is_padded =
		distance && distance < payload->size && payload->size - distance <= MAX_PADDING;
	return is_padded ? distance : payload->size;
}

static int compare_ends(const void *left, const void *right)
{
	const struct aux_record *a = left, *b = right;
	return COMPARE(a->position + a->size, b->position + b->size);
}

/* Splits a payload where AUX records end. `next_aux` is the first that does not end before it. */
static void add_payload(GArray *spans, const struct buffer *buffer, const struct payload *payload,
			uint64_t size, size_t *next_aux)
{
	const struct aux_record *all = (const struct aux_record *)buffer->aux_records->data;
	for (uint64_t done = 0; done < size;) {
		struct pt_span span = {.file_offset = payload->file_offset + done,
				       .size = size - done,
				       .until = UINT64_MAX,
				       .tid = buffer->tid};
		uint64_t position = payload->position + done;
		for (; *next_aux < buffer->aux_records->len; ++*next_aux) {
			const struct aux_record *aux = &all[*next_aux];
			uint64_t end = aux->position + aux->size;
			bool is_truncated = aux->flags & PERF_AUX_FLAG_TRUNCATED;
			if (end > position) {
				span.size = MIN(span.size, end - position);
				span.until = aux->time;
				span.tid = aux->tid;
				break;
			}
			if (is_truncated && spans->len)
				last_span(spans)->ends_in_loss = true;
		}
		add_span(spans, span);
		done += span.size;
	}
}

static void add_stream(GArray *spans, struct buffer *buffer)
{
	const struct payload *payloads = (const struct payload *)buffer->payloads->data;
	g_array_sort(buffer->aux_records, compare_ends);
	size_t next_aux = 0;
	uint64_t end = 0;
	for (size_t i = 0; i < buffer->payloads->len; i++) {
		const struct payload *payload = &payloads[i];
		if (i && payload->position > end) {
			last_span(spans)->ends_in_loss = true;
			buffer->stats.loss[LOSS_MISSING_TRACE] +=
				MIN(payload->position - end, MAX_TRACE_SIZE);
		}
		uint64_t size = i + 1 < buffer->payloads->len ? unpadded_size(payload, payload + 1)
							      : payload->size;
		add_payload(spans, buffer, payload, size, &next_aux);
		end = payload->position + size;
	}
	ARRAY_FOREACH(struct aux_record, aux, buffer->aux_records)
		if (aux->position + aux->size > end)
			buffer->stats.loss[LOSS_MISSING_TRACE] +=
				MIN(aux->size, aux->position + aux->size - end);
}

static struct cursor without_padding(const GByteArray *bytes)
{
	struct cursor trace = cursor_over(bytes->data, bytes->len);
	while (trace.left && bytes->len - trace.left < MAX_PADDING && !trace.at[trace.left - 1])
		trace.left--;
	return trace;
}

/* The records that a snapshot needs can lie on either side of it in the file. */
static struct pt_span snapshot_span(const struct buffer *buffer, const struct payload *payload,
				    size_t overlap)
{
	size_t index = payload - (const struct payload *)buffer->payloads->data;
	return (struct pt_span){
		.file_offset = payload->file_offset + overlap,
		.size = payload->size - overlap,
		.after = index ? payload[-1].time : 0,
		.until = index + 1 < buffer->payloads->len ? payload[1].time : UINT64_MAX,
		.tid = buffer->tid,
	};
}

static void add_snapshots(GArray *spans, struct buffer *buffer)
{
	g_autoptr(GByteArray) useful = g_byte_array_new();
	ARRAY_FOREACH(struct payload, payload, buffer->payloads) {
		g_autoptr(GByteArray) bytes = g_byte_array_new();
		if (payload->size > G_MAXINT || !buffer_may_hold(buffer, payload->size) ||
		    !buffer_read(buffer, payload->file_offset, payload->size,
				 g_byte_array_set_size(bytes, payload->size)->data)) {
			buffer->stats.loss[LOSS_MISSING_TRACE] += payload->size;
			continue;
		}
		struct cursor earlier = without_padding(useful), later = without_padding(bytes);
		size_t overlap = pt_measure_overlap(earlier, later);
		if (overlap == later.left)
			continue;
		/* Zeros that were trace and not padding come again, after the overlap. */
		if (overlap)
			last_span(spans)->size -= useful->len - earlier.left;
		else if (spans->len)
			last_span(spans)->ends_in_loss = true;
		struct pt_span span = snapshot_span(buffer, payload, overlap);
		g_array_append_val(spans, span);
		g_byte_array_unref(useful);
		useful = g_steal_pointer(&bytes);
	}
}

GArray *pt_spans_of(struct buffer *buffer, bool is_snapshot)
{
	GArray *spans = ARRAY_OF(struct pt_span);
	if (is_snapshot)
		add_snapshots(spans, buffer);
	else
		add_stream(spans, buffer);
	return spans;
}
