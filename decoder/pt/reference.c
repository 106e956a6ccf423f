/*
 * libipt runs ahead through code until it needs a packet, whether or not that packet ever comes.
 * So its instructions are held back until a branch or an event shows that they ran.
 */
#include "decoder/pt/reference.h"

#include "core/base/array.h"
#include "decoder/pt/libipt.h"

/* More than this many is a loop of direct jumps, in which libipt would stay for ever. */
enum {
	MAX_HELD_BLOCKS = 1 << 16
};

struct reference {
	struct pt_insn_decoder *decoder;
	struct pt_tracker tracker;
	const GArray *filters;
	bool is_peeking;
	bool has_moved; /* to where the thread may be another */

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
		break;
	case ptev_tsx:
	case ptev_exec_mode:
		if (!event->ip_suppressed)
			confirm_held(reference);
		if (event->type == ptev_tsx && event->variant.tsx.aborted) {
			walk_stop(walk, STOP_EXCEPTION);
			walk->after_exception = false;
		}
		reference->has_moved |= event->status_update;
		break;
	case ptev_paging:
	case ptev_async_paging:
		reference->tracker.in_guest = event->variant.paging.non_root;
		break;
	case ptev_enabled:
		reference->has_moved = true;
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
	uint64_t time = 0;
	if (pt_insn_time(reference->decoder, &time, NULL, NULL) < 0)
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

static void end_with(struct reference *reference, int error)
{
	struct walk *walk = reference->tracker.walk;
	if (error == -pte_nomap) {
		confirm_held(reference);
		walk_enter(walk);
	}
	if (error == -pte_nomap || error == -pte_eos)
		walk_stop(walk, STOP_SILENCE);
	else
		walk_lose(walk, LOSS_BAD_PACKET);
	drop_held(reference);
}

void pt_reference_decode(const struct piece *piece, struct walk *walk)
{
	g_autoptr(GArray) held = ARRAY_OF(struct stretch);
	struct reference reference = {
		.filters = ((const struct pt_stream *)piece->origin)->session->filters,
		.held = held,
	};
	pt_tracker_begin(&reference.tracker, piece, walk);
	walk->returns.enabled = false;
	reference.decoder = libipt_new(piece, read_code, &reference);
	for (int status; (status = pt_insn_sync_forward(reference.decoder)) != -pte_eos;) {
		reference.has_moved = true;
		end_with(&reference, decode_from_psb(&reference, status));
	}
	pt_insn_free_decoder(reference.decoder);
}
