#include "decoder/pt/psb_segment.h"

static void append_mode(GByteArray *to, bool is_32_bit)
{
	pt_append(to, PT_MODE_HEADER | (is_32_bit ? PT_32_BIT : PT_64_BIT) << 8, 2);
}

/* libipt decodes nothing before a MODE.Exec, so a PSB without one is given the last. */
static void append_from_psb(GByteArray *to, const uint8_t *trace, size_t size, bool is_32_bit)
{
	g_byte_array_append(to, trace, PSB_SIZE);
	if (!pt_read_status(trace, size).has_mode)
		append_mode(to, is_32_bit);
	g_byte_array_append(to, trace + PSB_SIZE, size - PSB_SIZE);
}

/* Where the packets of flow end, short of any that is malformed or cut. */
struct ending {
	size_t size;
	bool lacks_tip, is_malformed, is_cut;
};

static struct ending find_ending(const GByteArray *bytes)
{
	struct pt_parser parser = {.bytes = cursor_over(bytes->data, bytes->len)};
	struct ending ending = {0};
	for (bool needs_tip = false; parser.bytes.left;) {
		struct pt_item item = pt_parser_next(&parser);
		ending.is_cut = item.kind == PT_END;
		ending.is_malformed = item.kind == PT_BAD;
		if (ending.is_cut || ending.is_malformed)
			break;
		if (item.kind <= PT_FUP || item.kind == PT_OVERFLOW) {
			ending.size = bytes->len - parser.bytes.left;
			ending.lacks_tip = item.kind == PT_FUP && needs_tip;
		}
		needs_tip = pt_fup_needs_tip(item, needs_tip);
	}
	return ending;
}

/* libipt reads ahead, and drops what came just before a bad packet or half of an event. */
static void end_cleanly(GByteArray *bytes, struct ending ending)
{
	const uint8_t tip_disable = 0x01;
	g_byte_array_append(g_byte_array_set_size(bytes, ending.size), &tip_disable,
			    ending.lacks_tip);
}

struct psb_segment psb_segment_at(const GByteArray *chunk, size_t start, bool is_32_bit)
{
	const uint8_t *trace = chunk->data + start;
	size_t size = chunk->len - start;
	size_t next = PSB_SIZE + pt_find_psb(trace + PSB_SIZE, size - PSB_SIZE);
	struct psb_segment segment = {
		.bytes = g_byte_array_new(),
		.end = start + next,
		.opening = pt_read_status(trace, next),
	};
	append_from_psb(segment.bytes, trace, next, is_32_bit);
	segment.shift = (ptrdiff_t)segment.end - segment.bytes->len;
	struct ending ending = find_ending(segment.bytes);
	segment.is_malformed = ending.is_malformed || (ending.is_cut && next < size);
	if (!segment.is_malformed)
		segment.closing = pt_read_status(trace + next, size - next);
	if (!segment.closing.size)
		end_cleanly(segment.bytes, ending);
	segment.closing_offset = segment.bytes->len;
	if (segment.closing.size)
		append_from_psb(segment.bytes, trace + next, segment.closing.size, is_32_bit);
	return segment;
}

void psb_segment_resume(struct psb_segment *segment, const struct pt_resync *resync,
			struct pt_item next)
{
	g_autoptr(GByteArray) old = segment->bytes;
	GByteArray *bytes = g_byte_array_append(g_byte_array_new(), old->data, PSB_SIZE);
	pt_timer_write(&resync->timer, bytes);
	append_mode(bytes, resync->is_32_bit);
	pt_append(bytes, 0x2302, 2); /* PSBEND */
	if (next.has_address) {
		pt_append(bytes, 0xd1, 1); /* TIP.PGE, with a whole address */
		pt_append(bytes, next.value, sizeof(next.value));
	}
	size_t cut = MIN(pt_resync_offset(resync) - segment->shift, segment->closing_offset);
	segment->shift += (ptrdiff_t)cut - bytes->len;
	segment->closing_offset = segment->closing_offset - cut + bytes->len;
	segment->opening.time = pt_timer_now(&resync->timer);
	segment->bytes = g_byte_array_append(bytes, old->data + cut, old->len - cut);
}
