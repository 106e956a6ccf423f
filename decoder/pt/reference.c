/*
 * libipt runs ahead through code until it needs a packet, whether or not that packet ever comes.
 * So its instructions are held back until a branch or an event shows that they ran.
 */
#include "decoder/pt/reference.h"

#include "core/base/array.h"
#include "decoder/pt/libipt.h"
#include "decoder/pt/packets.h"

/* More than this many is a loop of direct jumps, in which libipt would stay for ever. */
enum {
	MAX_HELD_BLOCKS = 1 << 16
};

struct reference {
	struct pt_insn_decoder *decoder;
	struct pt_tracker tracker;
	const GArray *filters;
	bool is_peeking, is_32_bit;
	bool has_moved;	       /* to where the thread may be another */
	trace_time_t moved_at; /* or 0 to ask libipt, whose clock may be one event ahead */

	GArray *held;	      /* of struct stretch, from the walk's position on */
	struct stretch block; /* the one after those */
	uint64_t block_end;
	bool is_unsettled; /* it ends in a branch that has used a packet */
};

static int read_code(uint8_t *bytes, size_t wanted, G_GNUC_UNUSED const struct pt_asid *asid,
		     uint64_t address, void *self)
{
	const struct reference *reference = self;
	size_t available;
	const uint8_t *code = reference->is_peeking
				      ? NULL
				      : walk_peek(reference->tracker.walk, address, &available);
	if (!code)
		return -pte_nomap;
	memcpy(bytes, code, MIN(wanted, available));
	return MIN(wanted, available);
}

/* Where libipt stands, or 0 if tracing is off. Refused its code, it says so and stays there. */
static uint64_t peek_address(struct reference *reference)
{
	struct pt_insn instruction = {0};
	reference->is_peeking = true;
	pt_insn_next(reference->decoder, &instruction, sizeof(instruction));
	reference->is_peeking = false;
	return instruction.ip;
}

static void drop_held(struct reference *reference)
{
	g_array_set_size(reference->held, 0);
	reference->block = (struct stretch){0};
	reference->is_unsettled = false;
}

static void confirm_held(struct reference *reference)
{
	ARRAY_FOREACH(struct stretch, stretch, reference->held)
		walk_stretch(reference->tracker.walk, *stretch);
	walk_stretch(reference->tracker.walk, reference->block);
	drop_held(reference);
}

/* `next` is where the last instruction led, or 0 if that is unknown. */
static void settle(struct reference *reference, uint64_t next)
{
	if (!reference->is_unsettled)
		return;
	struct walk *walk = reference->tracker.walk;
	enum flow flow = reference->block.flow;
	reference->block.taken = flow != FLOW_JUMP || next != reference->block_end;
	confirm_held(reference);
	if (flow == FLOW_SYSTEM_CALL)
		walk_stop(walk, STOP_EXCEPTION);
	if (flow == FLOW_SYSTEM_CALL || flow == FLOW_EXCEPTION_RETURN)
		reference->has_moved = true;
	else if (next && walk->position == POSITION_AWAITED)
		walk_to(walk, next);
}

static bool is_indirect(const struct pt_insn *instruction)
{
	/* Only prefixes can come before the opcode, and none of them is one of these. */
	static const uint8_t opcodes[] = {0xe8, 0xe9, 0xeb, 0xff};
	for (size_t i = 0; i < instruction->size; i++)
		if (memchr(opcodes, instruction->raw[i], sizeof(opcodes)))
			return instruction->raw[i] == 0xff;
	return true;
}

static enum flow flow_of(const struct pt_insn *instruction)
{
	switch (instruction->iclass) {
	case ptic_cond_jump:
		return FLOW_JUMP;
	case ptic_jump:
		return is_indirect(instruction) ? FLOW_INDIRECT_JUMP : FLOW_JUMP;
	case ptic_call:
		return is_indirect(instruction) ? FLOW_INDIRECT_CALL : FLOW_CALL;
	case ptic_return:
		return FLOW_RETURN;
	case ptic_far_jump:
		return FLOW_INDIRECT_JUMP;
	case ptic_far_call:
		return FLOW_SYSTEM_CALL;
	case ptic_far_return:
		return FLOW_EXCEPTION_RETURN;
	default:
		return FLOW_NONE;
	}
}

static void add_instruction(struct reference *reference, const struct pt_insn *instruction)
{
	struct stretch *block = &reference->block;
	block->size += instruction->size;
	block->isa = instruction->mode == ptem_64bit ? ISA_X86_64 : ISA_X86_32;
	block->flow = flow_of(instruction);
	reference->block_end = instruction->ip + instruction->size;
	if (instruction->iclass != ptic_cond_jump &&
	    (block->flow == FLOW_JUMP || block->flow == FLOW_CALL)) {
		block->taken = true;
		g_array_append_val(reference->held, *block);
		*block = (struct stretch){0};
	} else {
		reference->is_unsettled = block->flow != FLOW_NONE;
	}
}

static void on_disabled(struct reference *reference, const struct pt_event *event)
{
	struct walk *walk = reference->tracker.walk;
	settle(reference, event->ip_suppressed ? 0 : event->variant.disabled.ip);
	confirm_held(reference);
	if (walk->position != POSITION_LOST)
		walk_stop(walk, STOP_SILENCE);
	walk->after_exception = false;
}

static void on_event(struct reference *reference, const struct pt_event *event)
{
	struct walk *walk = reference->tracker.walk;
	switch (event->type) {
	case ptev_disabled:
		on_disabled(reference, event);
		break;
	case ptev_async_disabled:
	case ptev_async_branch:
		confirm_held(reference);
		if (walk->position != POSITION_LOST)
			walk_stop(walk, STOP_EXCEPTION);
		walk->after_exception &= event->type == ptev_async_branch;
		reference->has_moved = true;
		break;
	case ptev_overflow:
		drop_held(reference);
		walk_lose(walk, LOSS_OVERFLOW);
		reference->has_moved = true;
		reference->moved_at = 0;
		break;
	case ptev_exec_mode:
		reference->is_32_bit = event->variant.exec_mode.mode == ptem_32bit;
		G_GNUC_FALLTHROUGH;
	case ptev_tsx:
		if (!event->ip_suppressed)
			confirm_held(reference);
		if (event->type == ptev_tsx && event->variant.tsx.aborted) {
			walk_stop(walk, STOP_EXCEPTION);
			walk->after_exception = false;
		}
		break;
	case ptev_paging:
	case ptev_async_paging:
		reference->tracker.in_guest = event->variant.paging.non_root;
		reference->has_moved |= event->status_update;
		break;
	case ptev_enabled:
		reference->has_moved = true;
		reference->moved_at = event->has_tsc ? event->tsc : 0;
		break;
	default:
		break;
	}
}

/* These come before libipt has followed the instruction that they belong to. */
static bool binds_to_instruction(const struct pt_event *event)
{
	return event->type == ptev_disabled || event->type == ptev_paging ||
	       event->type == ptev_vmcs || event->type == ptev_ptwrite;
}

static void catch_up(struct reference *reference, uint64_t address)
{
	settle(reference, address);
	if (!reference->has_moved || !address || reference->held->len || reference->block.size)
		return;
	reference->has_moved = false;
	uint64_t time = reference->moved_at;
	reference->moved_at = 0;
	if (!time && pt_insn_time(reference->decoder, &time, NULL, NULL) < 0)
		time = 0;
	pt_tracker_resume(&reference->tracker, address, time);
	libipt_set_filters(reference->decoder, reference->filters, reference->tracker.walk->space);
}

static int drain_events(struct reference *reference, int status)
{
	while (status >= 0 && status & pts_event_pending) {
		uint64_t address = peek_address(reference);
		struct pt_event event;
		status = pt_insn_event(reference->decoder, &event, sizeof(event));
		if (status < 0)
			break;
		if (!binds_to_instruction(&event))
			catch_up(reference, address);
		on_event(reference, &event);
	}
	if (status >= 0 && (reference->is_unsettled || reference->has_moved))
		catch_up(reference, peek_address(reference));
	return status;
}

/* Returns the error that ended it. */
static int decode_from_psb(struct reference *reference, int status)
{
	while ((status = drain_events(reference, status)) >= 0) {
		struct pt_insn instruction;
		status = pt_insn_next(reference->decoder, &instruction, sizeof(instruction));
		if (status < 0)
			return status;
		add_instruction(reference, &instruction);
		if (reference->held->len > MAX_HELD_BLOCKS)
			return -pte_bad_context;
	}
	return status;
}

/* `address` is where the next PSB says that execution stands, or 0. */
static void end_with(struct reference *reference, int error, uint64_t address)
{
	struct walk *walk = reference->tracker.walk;
	bool has_arrived = error == -pte_eos && walk->position == POSITION_KNOWN && address;
	if (error == -pte_nomap) {
		confirm_held(reference);
		walk_enter(walk);
		walk_stop(walk, STOP_SILENCE);
	} else if (error != -pte_eos || (has_arrived && walk->address != address)) {
		walk_lose(walk, LOSS_BAD_PACKET);
	} else if (!has_arrived && walk->position != POSITION_LOST) {
		walk_stop(walk, STOP_SILENCE);
	}
	drop_held(reference);
}

/* libipt decodes nothing before a MODE.Exec, so a PSB without one is given the last. */
static void append_from_psb(GByteArray *to, const uint8_t *trace, size_t size, bool is_32_bit)
{
	g_byte_array_append(to, trace, PSB_SIZE);
	if (!pt_read_status(trace, size).has_mode)
		g_byte_array_append(
			to, (uint8_t[]){PT_MODE_HEADER, is_32_bit ? PT_32_BIT : PT_64_BIT}, 2);
	g_byte_array_append(to, trace + PSB_SIZE, size - PSB_SIZE);
}

/*
 * Decodes from the PSB at `trace` through the next one, and returns the offset of that. Given more,
 * libipt would read ahead over a PSB, and after an error resume only at the one after.
 */
static size_t decode_period(struct reference *reference, const struct pt_session *session,
			    const uint8_t *trace, size_t size)
{
	size_t next = PSB_SIZE + pt_find_psb(trace + PSB_SIZE, size - PSB_SIZE);
	struct pt_status closing = pt_read_status(trace + next, size - next);
	g_autoptr(GByteArray) period = g_byte_array_new();
	append_from_psb(period, trace, next, reference->is_32_bit);
	size_t end = period->len;
	if (closing.size)
		append_from_psb(period, trace + next, closing.size, reference->is_32_bit);

	reference->decoder = libipt_new(session, period, read_code, reference);
	reference->has_moved = true;
	reference->moved_at = pt_read_status(trace, next).time;
	int error = decode_from_psb(reference, pt_insn_sync_set(reference->decoder, 0));

	/* Tracing may be on at the next PSB without a packet to say so. */
	uint64_t offset;
	if (error == -pte_no_enable && pt_insn_get_offset(reference->decoder, &offset) >= 0 &&
	    offset >= end)
		error = -pte_eos;
	end_with(reference, error, closing.size ? closing.address : 0);
	pt_insn_free_decoder(reference->decoder);
	return next;
}

void pt_reference_decode(const struct piece *piece, struct walk *walk)
{
	const struct pt_session *session = ((const struct pt_stream *)piece->origin)->session;
	g_autoptr(GArray) held = ARRAY_OF(struct stretch);
	struct reference reference = {.filters = session->filters, .held = held};
	pt_tracker_begin(&reference.tracker, piece, walk);
	walk->returns.enabled = false;
	const GByteArray *bytes = piece->bytes;
	for (size_t at = 0; at < bytes->len;)
		at += decode_period(&reference, session, bytes->data + at, bytes->len - at);
}
