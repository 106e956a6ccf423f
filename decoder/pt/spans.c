#include "decoder/pt/spans.h"

#include "core/base/array.h"
#include "core/perf_data/format.h"
#include "decoder/pt/packets.h"

enum {
	MAX_PADDING = 7,
	MIN_OVERLAP = 32, /* a shorter match without a PSB could be chance */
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

/* The length of the longest end of `earlier` that `later` begins with, in linear time. */
static size_t measure_join(struct cursor earlier, struct cursor later)
{
	const uint64_t base = 0x9e3779b97f4a7c15;
	uint64_t end_hash = 0, start_hash = 0, power = 1;
	size_t longest = 0;
	for (size_t size = 1; size <= MIN(earlier.left, later.left); size++, power *= base) {
		end_hash += earlier.at[earlier.left - size] * power;
		start_hash = start_hash * base + later.at[size - 1];
		if (end_hash == start_hash)
			longest = size;
	}
	return longest && !memcmp(earlier.at + earlier.left - longest, later.at, longest) ? longest
											  : 0;
}

/* Where the first copy of `part` in `whole` ends, or 0. */
static size_t end_of_copy(struct cursor whole, struct cursor part)
{
	const uint8_t *found = whole.left ? memmem(whole.at, whole.left, part.at, part.left) : NULL;
	return found ? found - whole.at + part.left : 0;
}

/* How much of `later` repeats `earlier` up to the end of either, judged from `anchor` on; or 0. */
static size_t match_from(struct cursor earlier, struct cursor later, size_t anchor, size_t least)
{
	cursor_take(&later, anchor);
	if (later.left < least)
		return 0;
	size_t size = end_of_copy(earlier, later) ? later.left : measure_join(earlier, later);
	return size >= least ? anchor + size : 0;
}

/* The same for a snapshot that reaches further back than the one before. */
static size_t match_within(struct cursor earlier, struct cursor later)
{
	cursor_take(&earlier, pt_find_psb(earlier.at, earlier.left));
	return earlier.left >= MIN_OVERLAP ? end_of_copy(later, earlier) : 0;
}

/* Returns the supposed overlap if its copies differ only within half of it, or else 0. */
static size_t confirm_despite_damage(struct cursor earlier, struct cursor later, size_t overlap)
{
	if (overlap > earlier.left)
		return 0;
	const uint8_t *copy = earlier.at + earlier.left - overlap;
	size_t size = MIN(overlap, later.left), start = 0, end = size;
	while (start < end && copy[start] == later.at[start])
		start++;
	while (start < end && copy[end - 1] == later.at[end - 1])
		end--;
	return end - start <= size / 2 ? size : 0;
}

/* Damage to either copy spares at least one end of the overlap. */
static size_t match_despite_damage(struct cursor earlier, struct cursor later, size_t first_psb)
{
	const size_t size = PSB_SIZE + MIN_OVERLAP;
	if (earlier.left < size)
		return 0;
	size_t by_end = end_of_copy(later, cursor_over(earlier.at + earlier.left - size, size));
	size_t end = later.left - first_psb >= size
			     ? end_of_copy(earlier, cursor_over(later.at + first_psb, size))
			     : 0;
	size_t by_start = end ? first_psb + size + earlier.left - end : 0;
	return confirm_despite_damage(earlier, later, by_end)
		       ?: confirm_despite_damage(earlier, later, by_start);
}

/*
 * How many bytes at the start of a snapshot are no later than the end of the one before. A
 * snapshot's position is only an offset in the ring, so the overlap has to be found by content.
 */
static size_t measure_overlap(struct cursor earlier, struct cursor later)
{
	if (!later.left)
		return 0;
	/* The bytes before it may have been overwritten while the snapshot was being copied. */
	size_t first_psb = pt_find_psb(later.at, later.left);
	size_t overlap = match_from(earlier, later, first_psb, PSB_SIZE)
				 ?: match_from(earlier, later, 0, MIN(MIN_OVERLAP, later.left));
	overlap = overlap ?: match_within(earlier, later);
	return overlap ?: match_despite_damage(earlier, later, first_psb);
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
		size_t overlap = measure_overlap(earlier, later);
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
