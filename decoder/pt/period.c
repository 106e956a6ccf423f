#include "decoder/pt/period.h"

/* libipt decodes nothing before a MODE.Exec, so a PSB without one is given the last. */
static void append_from_psb(GByteArray *to, const uint8_t *trace, size_t size, bool is_32_bit)
{
	g_byte_array_append(to, trace, PSB_SIZE);
	if (!pt_read_status(trace, size).has_mode)
		g_byte_array_append(
			to, (uint8_t[]){PT_MODE_HEADER, is_32_bit ? PT_32_BIT : PT_64_BIT}, 2);
	g_byte_array_append(to, trace + PSB_SIZE, size - PSB_SIZE);
}

/* Whether a FUP after `item` is the source of an event, and so the first half of a pair. */
static bool fup_needs_tip(struct pt_item item, bool needed_before)
{
	if (item.kind == PT_MODE_TSX)
		return needed_before && item.value & PT_ABORTED;
	if (item.kind == PT_PSB || item.kind == PT_OVERFLOW || item.kind == PT_NOTE_WITH_FUP)
		return false;
	return needed_before || (item.kind >= PT_PSB_END && item.kind <= PT_FUP);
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
		needs_tip = fup_needs_tip(item, needs_tip);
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

struct pt_period pt_period_at(const uint8_t *trace, size_t size, bool is_32_bit)
{
	size_t next = PSB_SIZE + pt_find_psb(trace + PSB_SIZE, size - PSB_SIZE);
	struct pt_period period = {
		.bytes = g_byte_array_new(),
		.size = next,
		.opening = pt_read_status(trace, next),
	};
	append_from_psb(period.bytes, trace, next, is_32_bit);
	struct ending ending = find_ending(period.bytes);
	period.is_malformed = ending.is_malformed || (ending.is_cut && next < size);
	if (!period.is_malformed)
		period.closing = pt_read_status(trace + next, size - next);
	if (!period.closing.size)
		end_cleanly(period.bytes, ending);
	period.closing_offset = period.bytes->len;
	if (period.closing.size)
		append_from_psb(period.bytes, trace + next, period.closing.size, is_32_bit);
	return period;
}
