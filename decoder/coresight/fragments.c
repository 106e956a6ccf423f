#include "decoder/coresight/fragments.h"

#include "core/base/array.h"
#include "core/perf_data/format.h"
#include "decoder/coresight/frames.h"

static int compare_payloads(const void *a, const void *b)
{
	return COMPARE(((const struct payload *)a)->position,
		       ((const struct payload *)b)->position);
}

static int compare_aux_records(const void *a, const void *b)
{
	return COMPARE(((const struct aux_record *)a)->position,
		       ((const struct aux_record *)b)->position);
}

static struct payload *payload_at(const struct buffer *buffer, size_t index)
{
	return &g_array_index(buffer->payloads, struct payload, index);
}

static uint64_t end_of(const struct payload *payload)
{
	return payload->position + payload->size;
}

/* Snapshots repeat bytes, and padding claims the next payload's first ones: the later one wins. */
static void trim_overlap(struct buffer *buffer)
{
	g_array_sort(buffer->payloads, compare_payloads);
	size_t kept = 0;
	ARRAY_FOREACH(struct payload, payload, buffer->payloads) {
		struct payload *before = kept ? payload_at(buffer, kept - 1) : NULL;
		if (before && end_of(payload) < end_of(before))
			continue;
		if (before)
			before->size = MIN(before->size, payload->position - before->position);
		*payload_at(buffer, kept++) = *payload;
	}
	g_array_set_size(buffer->payloads, kept);
}

static size_t first_ending_after(const struct buffer *buffer, uint64_t position)
{
	return ARRAY_PARTITION(i, buffer->payloads->len, end_of(payload_at(buffer, i)) <= position);
}

static void add_part(GArray *fragments, struct fragment whole, uint64_t start, uint64_t end)
{
	if (!whole.raw)
		start += (whole.position - start) % FRAME_SIZE;
	whole.is_whole &= whole.position == start;
	whole.position = start;
	whole.size = end - start;
	if (start < end)
		g_array_append_val(fragments, whole);
}

/* Adds the parts of `wanted` that payloads hold, and returns their size. */
static uint64_t add_held_parts(const struct buffer *buffer, struct fragment wanted,
			       GArray *fragments)
{
	uint64_t held = 0, limit = wanted.position + wanted.size;
	size_t i = first_ending_after(buffer, wanted.position), count = buffer->payloads->len;
	while (i < count && MAX(payload_at(buffer, i)->position, wanted.position) < limit) {
		uint64_t start = MAX(payload_at(buffer, i)->position, wanted.position), end = start;
		for (; i < count && payload_at(buffer, i)->position <= end && end < limit; i++)
			end = MIN(end_of(payload_at(buffer, i)), limit);
		held += end - start;
		add_part(fragments, wanted, start, end);
	}
	return held;
}

/* Adds the bytes from `start` to `next`, and gives them the time, thread and format of that
 * fragment. */
static void add_unannounced(const struct buffer *buffer, uint64_t start, struct fragment next,
			    GArray *fragments)
{
	if (next.position < start + FRAME_SIZE)
		return;
	next.size = next.position - start;
	next.position = start;
	next.is_whole = false;
	add_held_parts(buffer, next, fragments);
}

static struct fragment announced(const struct aux_record *aux, const struct fragment *before)
{
	uint64_t end = aux->position + aux->size;
	uint64_t start = CLAMP(before->position + before->size, aux->position, end);
	return (struct fragment){
		.position = start,
		.size = end - start,
		.after = before->until,
		.until = aux->time,
		.tid = aux->tid,
		.cpu = aux->cpu,
		.raw = aux->flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW,
	};
}

/*
 * The kernel starts a unit anew for each AUX record. But a buffer that wraps keeps only the end,
 * and a unit goes on tracing while its buffer is restarted, or while another CPU empties their
 * sink.
 */
static bool begins_trace(const struct buffer *buffer, const struct aux_record *aux,
			 uint64_t flags_before)
{
	const uint64_t lossy = PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_OVERWRITE |
			       PERF_AUX_FLAG_PARTIAL | PERF_AUX_FLAG_COLLISION;
	bool has_own_sink = buffer->cpu == -1 || aux->flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW;
	return !((aux->flags | flags_before) & lossy) && (has_own_sink || !aux->position);
}

GArray *fragments_of(struct buffer *buffer)
{
	trim_overlap(buffer);
	g_array_sort(buffer->aux_records, compare_aux_records);
	GArray *fragments = ARRAY_OF(struct fragment);
	struct fragment last = {.tid = buffer->tid, .cpu = buffer->cpu};
	uint64_t flags_before = 0;
	ARRAY_FOREACH(struct aux_record, aux, buffer->aux_records) {
		struct fragment next = announced(aux, &last);
		next.is_whole = begins_trace(buffer, aux, flags_before) && next.size == aux->size;
		flags_before = aux->flags;
		if (!next.size)
			continue;
		add_unannounced(buffer, last.position + last.size, next, fragments);
		uint64_t held = add_held_parts(buffer, next, fragments);
		/* A snapshot is meant to hold only the last part of what was written. */
		if (!(aux->flags & PERF_AUX_FLAG_OVERWRITE))
			buffer->stats.loss[LOSS_MISSING_TRACE] += next.size - held;
		last = next;
	}
	struct fragment beyond = last;
	beyond.position = end_of(payload_at(buffer, buffer->payloads->len - 1));
	beyond.after = last.until;
	beyond.until = UNANNOUNCED;
	add_unannounced(buffer, last.position + last.size, beyond, fragments);
	return fragments;
}

bool fragment_read(const struct buffer *buffer, uint64_t position, size_t size, uint8_t *bytes)
{
	for (size_t i = first_ending_after(buffer, position); size; i++) {
		const struct payload *payload = payload_at(buffer, i);
		size_t part = MIN(size, end_of(payload) - position);
		if (!buffer_read(buffer, payload->file_offset + position - payload->position, part,
				 bytes))
			return false;
		position += part;
		bytes += part;
		size -= part;
	}
	return true;
}
