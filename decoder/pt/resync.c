/*
 * A CPU may hold TIPs back until a TNT packet is full or another packet forces it out. That TNT
 * then holds outcomes from after the TIPs' branches, and without the code nothing tells how many.
 * Decoding never resumes at such a TIP.
 */
#include "decoder/pt/resync.h"

enum {
	LONGEST_CALL = 7, /* without its prefixes */
	DIRECT_CALL_SIZE = 5,
};

struct pt_resync pt_resync_for(struct pt_tracker *tracker)
{
	const struct chunk *chunk = tracker->chunk;
	return (struct pt_resync){
		.tracker = tracker,
		.parser.bytes = cursor_over(chunk->bytes->data, chunk->bytes->len),
		.timer.info = &((const struct pt_stream *)chunk->origin)->session->info,
	};
}

/* Nothing before a PSB matters after it. */
static void jump_to_last_psb(struct pt_resync *resync, size_t limit)
{
	struct cursor *bytes = &resync->parser.bytes;
	while (pt_resync_offset(resync) + PSB_SIZE < limit) {
		size_t room = limit - pt_resync_offset(resync) - 1;
		size_t distance = pt_find_psb(bytes->at + 1, room);
		if (distance == room)
			return;
		cursor_take(bytes, 1 + distance);
	}
}

/* These come along with other packets, and force none out. */
static bool is_filler(const struct pt_item *item, uint8_t header)
{
	return item->kind == PT_CYC || (item->kind == PT_OTHER && !header);
}

static void note(struct pt_resync *resync, const struct pt_item *item, uint8_t header)
{
	bool is_event = item->kind == PT_FUP && resync->fup_needs_tip;
	resync->fup_needs_tip = pt_fup_needs_tip(*item, resync->fup_needs_tip);
	pt_timer_update(&resync->timer, item);
	if (item->kind == PT_MODE_EXEC)
		resync->is_32_bit = !(item->value & PT_64_BIT);
	if (!is_filler(item, header))
		resync->follows_tnt = item->kind == PT_TNT;
	if (item->kind > PT_FUP)
		return;
	if (item->kind == PT_TNT) {
		unsigned room = pt_is_short_tnt(header) ? SHORT_TNT_BITS : LONG_TNT_BITS;
		resync->lead = item->value >> room ? PT_AFTER_FULL_TNT : PT_AFTER_PARTIAL_TNT;
	} else if (is_event) {
		resync->lead = PT_AFTER_EVENT;
	} else if (item->kind != PT_TIP || resync->lead == PT_AFTER_EVENT) {
		resync->lead = PT_AFTER_OTHER;
	}
}

static bool tnt_comes_next(struct pt_parser parser)
{
	while (parser.bytes.left) {
		uint8_t header = *parser.bytes.at;
		struct pt_item item = pt_parser_next(&parser);
		if (!is_filler(&item, header))
			return item.kind == PT_TNT;
	}
	return false;
}

static bool may_follow_call(const struct walk *walk, uint64_t address)
{
	size_t available;
	const uint8_t *code = walk_peek(walk, address - LONGEST_CALL, &available);
	if (!code || available < LONGEST_CALL || code[LONGEST_CALL - DIRECT_CALL_SIZE] == 0xe8)
		return true;
	for (size_t i = 0; i + 1 < LONGEST_CALL; i++)
		if (code[i] == 0xff && bit_field(code[i + 1], 5, 3) == 2)
			return true;
	return false;
}

/* `before` is the state before the TIP. */
static bool may_be_deferred(struct pt_resync *resync, const struct pt_resync *before,
			    uint64_t target)
{
	if (resync->is_prompt || before->lead == PT_AFTER_OTHER)
		return false;
	if (before->lead == PT_AFTER_FULL_TNT || !tnt_comes_next(resync->parser))
		return true;
	/* Only this TIP can have forced the TNT out. A CPU that defers does so only for returns. */
	bool stays_in_user_code = !((before->parser.last_address | target) >> 63);
	resync->is_prompt = before->follows_tnt && stays_in_user_code &&
			    !may_follow_call(resync->tracker->walk, target);
	return false;
}

static bool is_way_back(struct pt_resync *resync, const struct pt_resync *before,
			const struct pt_item *item, struct pt_progress progress)
{
	if (!item->has_address || (item->kind != PT_TIP && item->kind != PT_TIP_ENABLE))
		return false;
	if (item->kind == PT_TIP && before->lead == PT_AFTER_EVENT)
		return pt_resync_offset(before) >= progress.events;
	if (pt_resync_offset(before) < progress.branches)
		return false;
	if (item->kind == PT_TIP_ENABLE)
		return true;
	/* With the privilege, the thread and so the mappings may have changed. */
	bool keeps_privilege = !((before->parser.last_address ^ item->value) >> 63);
	if (keeps_privilege && walk_still_lacks(resync->tracker->walk, item->value))
		return false;
	return !may_be_deferred(resync, before, item->value);
}

struct pt_item pt_resync_next(struct pt_resync *resync, struct pt_progress progress)
{
	jump_to_last_psb(resync, progress.branches);
	struct pt_item item = {.kind = PT_END};
	for (bool has_arrived = false; !has_arrived && resync->parser.bytes.left;) {
		const struct pt_resync before = *resync;
		bool is_new = pt_resync_offset(resync) >= progress.branches;
		struct pt_item next = pt_parser_next(&resync->parser);
		if (is_new && (next.kind <= PT_PSB || next.kind == PT_OVERFLOW)) {
			*resync = before;
			has_arrived = true;
		} else {
			note(resync, &next, *before.parser.bytes.at);
			has_arrived = is_way_back(resync, &before, &next, progress);
		}
		if (is_new && next.kind == PT_PIP)
			resync->tracker->in_guest = next.value & PT_IN_GUEST;
		if (has_arrived)
			item = next;
	}
	size_t end = pt_resync_offset(resync);
	walk_skip(resync->tracker->walk, end - MIN(end, progress.branches));
	return item;
}
