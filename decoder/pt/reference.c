/*
 * libipt runs ahead through code until it needs a packet, whether or not that packet ever comes.
 * So its instructions are held back until a branch or an event shows that they ran.
 */
#include "decoder/pt/engines.h"

#include "core/base/array.h"
#include "core/isa/x86_extensions.h"
#include "decoder/pt/libipt.h"

struct pt_reference {
	struct pt_insn_decoder *decoder;
	struct pt_tracker tracker;
	struct pt_resync resync;
	uint64_t event_offset;	  /* up to which libipt had read when it gave its latest event */
	uint64_t overflow_offset; /* likewise for its latest overflow */
	const GArray *filters;
	const char *stand_in; /* code that libipt gets in place of the real one, or NULL */
	bool is_32_bit;
	bool has_moved;	       /* to where the thread may be another */
	trace_time_t moved_at; /* or 0 to ask libipt, whose clock may be one event ahead */

	GArray *held;		 /* of struct code_range, from the walk's position on */
	struct code_range block; /* the one after those */
	uint64_t block_end;
	bool is_unsettled; /* it ends in a branch that has used a packet */
};

static enum isa isa_of(const struct pt_reference *reference)
{
	return reference->is_32_bit ? ISA_X86_32 : ISA_X86_64;
}

/* libipt gets newer instructions in a form that it knows, and must not guess at unknown ones. */
static int read_code(uint8_t *bytes, size_t wanted, G_GNUC_UNUSED const struct pt_asid *asid,
		     uint64_t address, void *self)
{
	const struct pt_reference *reference = self;
	const void *code = reference->stand_in;
	size_t available = code ? strlen(code) : 0;
	if (!code)
		code = walk_peek(reference->tracker.walk, address, &available);
	if (!code || !available ||
	    (!reference->stand_in && !x86_decode(isa_of(reference), code, available).length))
		return -pte_nomap;
	uint8_t form[X86_LONGEST_INSTRUCTION];
	size_t rewritten = reference->is_32_bit ? 0 : x86_older_form(code, available, form);
	if (rewritten) {
		code = form;
		available = rewritten;
	}
	memcpy(bytes, code, MIN(wanted, available));
	return MIN(wanted, available);
}

static int run_stand_in(struct pt_reference *reference, const char *code,
			struct pt_insn *instruction)
{
	reference->stand_in = code;
	int status = pt_insn_next(reference->decoder, instruction, sizeof(*instruction));
	reference->stand_in = NULL;
	return status;
}

/* Where libipt stands, or 0 if tracing is off. Given no code, it reports its address and does not
 * advance. */
static uint64_t peek_address(struct pt_reference *reference)
{
	struct pt_insn instruction = {0};
	run_stand_in(reference, "", &instruction);
	return instruction.ip;
}

static void drop_held(struct pt_reference *reference)
{
	g_array_set_size(reference->held, 0);
	reference->block = (struct code_range){0};
	reference->is_unsettled = false;
}

static void confirm_held(struct pt_reference *reference)
{
	ARRAY_FOREACH(struct code_range, range, reference->held)
		walk_range(reference->tracker.walk, *range);
	walk_range(reference->tracker.walk, reference->block);
	drop_held(reference);
}

/* `next` is where the last instruction led, or 0 if that is unknown. */
static void settle(struct pt_reference *reference, uint64_t next)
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

static void add_instruction(struct pt_reference *reference, const struct pt_insn *instruction)
{
	struct code_range *block = &reference->block;
	block->size += instruction->size;
	block->isa = instruction->mode == ptem_64bit ? ISA_X86_64 : ISA_X86_32;
	block->flow = flow_of(instruction);
	reference->block_end = instruction->ip + instruction->size;
	if (instruction->iclass != ptic_cond_jump &&
	    (block->flow == FLOW_JUMP || block->flow == FLOW_CALL)) {
		block->taken = true;
		g_array_append_val(reference->held, *block);
		*block = (struct code_range){0};
	} else {
		reference->is_unsettled = block->flow != FLOW_NONE;
	}
}

static void on_disabled(struct pt_reference *reference, const struct pt_event *event)
{
	struct walk *walk = reference->tracker.walk;
	settle(reference, event->ip_suppressed ? 0 : event->variant.disabled.ip);
	confirm_held(reference);
	if (walk->position != POSITION_LOST)
		walk_stop(walk, STOP_SILENCE);
	walk->after_exception = false;
	pt_tracker_note_time(&reference->tracker, event->has_tsc ? event->tsc : 0);
}

static void on_event(struct pt_reference *reference, const struct pt_event *event)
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
		pt_tracker_note_time(&reference->tracker, event->has_tsc ? event->tsc : 0);
		reference->has_moved = true;
		break;
	case ptev_overflow:
		reference->overflow_offset = reference->event_offset;
		drop_held(reference);
		walk_overflow(walk);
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

static void catch_up(struct pt_reference *reference, uint64_t address)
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

static int drain_events(struct pt_reference *reference, int status)
{
	while (status >= 0 && status & pts_event_pending) {
		uint64_t address = peek_address(reference);
		struct pt_event event;
		pt_insn_get_offset(reference->decoder, &reference->event_offset);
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

/*
 * libipt found no TIP for a branch. It still ran if a TIP.PGD without an address follows, or
 * outcomes behind which the TIP was deferred and then lost. Returns the status to go on with.
 */
static int miss_target(struct pt_reference *reference, const struct pt_insn *branch, int error)
{
	static const char system_call[] = "\x0f\x05", conditional_jump[] = "\x70\xfe";
	struct pt_insn unused;
	int status = run_stand_in(reference, system_call, &unused);
	if (status >= 0) {
		add_instruction(reference, branch);
		return status;
	}
	status = run_stand_in(reference, conditional_jump, &unused);
	if (status < 0)
		return error;
	while (status >= 0 && !(status & pts_event_pending))
		status = run_stand_in(reference, conditional_jump, &unused);
	struct pt_event event;
	status = pt_insn_event(reference->decoder, &event, sizeof(event));
	bool overflows = status >= 0 && event.type == ptev_overflow;
	if (overflows || error == -pte_eos) {
		add_instruction(reference, branch);
		settle(reference, 0);
	}
	if (!overflows)
		return error;
	on_event(reference, &event);
	return status;
}

static bool returns_to_unseen_call(const struct pt_reference *reference, int error)
{
	return error == -pte_retstack_empty && reference->tracker.walk->lacks_calls;
}

/* Returns the error that ended it. */
static int decode_from_psb(struct pt_reference *reference, int status)
{
	while ((status = drain_events(reference, status)) >= 0) {
		struct pt_insn instruction = {0};
		status = pt_insn_next(reference->decoder, &instruction, sizeof(instruction));
		enum flow flow = flow_of(&instruction);
		if (status >= 0 || returns_to_unseen_call(reference, status))
			add_instruction(reference, &instruction);
		else if ((status == -pte_eos || status == -pte_bad_query) &&
			 (flow_is_indirect(flow) || flow == FLOW_SYSTEM_CALL))
			status = miss_target(reference, &instruction, status);
		uint64_t time;
		/* The walk is still where it stood before the packet that this branch has used. */
		if (reference->is_unsettled &&
		    pt_insn_time(reference->decoder, &time, NULL, NULL) >= 0)
			pt_tracker_pass_time(&reference->tracker, time);
		if (reference->held->len > PT_MAX_DIRECT_BLOCKS)
			return -pte_bad_context;
	}
	return status;
}

/* `address` is where the next PSB says that execution stands, or 0. */
static void end_with(struct pt_reference *reference, int error, uint64_t address)
{
	struct walk *walk = reference->tracker.walk;
	bool has_arrived = error == -pte_eos && walk->position == POSITION_KNOWN && address;
	if (error == -pte_nomap) {
		confirm_held(reference);
		const struct mapping *mapping = walk_enter(walk);
		if (mapping)
			walk_stop_at_code(walk, mapping, isa_of(reference));
		else
			walk_stop(walk, STOP_SILENCE);
	} else if (returns_to_unseen_call(reference, error)) {
		settle(reference, 0);
		walk_miss_return(walk);
	} else if (error != -pte_eos || (has_arrived && walk->address != address)) {
		bool is_malformed = error == -pte_bad_opc || error == -pte_bad_packet;
		walk_error(walk, is_malformed ? DECODE_BAD_PACKET : DECODE_MISMATCH);
	} else if (!has_arrived && walk->position != POSITION_LOST) {
		walk_stop(walk, STOP_SILENCE);
	}
	drop_held(reference);
}

static size_t offset_in_chunk(const struct psb_segment *segment, uint64_t offset)
{
	return CLAMP((ptrdiff_t)offset + segment->shift, 0, (ptrdiff_t)segment->end);
}

/* Passes over what an error at `offset` has cost. Returns whether some of the PSB segment is left.
 */
static bool skip(struct pt_reference *reference, struct psb_segment *segment, int error,
		 uint64_t offset)
{
	struct walk *walk = reference->tracker.walk;
	size_t used = offset_in_chunk(segment, offset);
	if (error == -pte_eos)
		return false;
	if (walk->lacks_calls) {
		used = offset_in_chunk(
			segment, psb_segment_used(segment, offset, reference->overflow_offset));
		struct pt_progress progress = {used,
					       offset_in_chunk(segment, reference->event_offset)};
		struct pt_item next = pt_resync_next(&reference->resync, progress);
		used = pt_resync_offset(&reference->resync);
		if ((next.has_address || next.kind == PT_OVERFLOW) && used <= segment->end) {
			psb_segment_resume(segment, &reference->resync, next);
			return true;
		}
		if (next.kind == PT_BAD)
			walk_error(walk, DECODE_BAD_PACKET);
	}
	walk_skip(walk, segment->end - MIN(used, segment->end));
	return false;
}

/* Returns whether to go on with what is left of the PSB segment. */
static bool decode_segment(struct pt_reference *reference, const struct pt_session *session,
			   struct psb_segment *segment)
{
	reference->decoder = libipt_new(session, segment->bytes, read_code, reference);
	reference->event_offset = reference->overflow_offset = 0;
	reference->has_moved = true;
	reference->moved_at = segment->opening.time;
	int error = decode_from_psb(reference, pt_insn_sync_set(reference->decoder, 0));

	/* Tracing may be on at the next PSB without a packet to say so. */
	uint64_t offset = 0;
	pt_insn_get_offset(reference->decoder, &offset);
	bool is_on_unannounced = error == -pte_no_enable || /* or, from libipt 2.1 on: */
				 (error == -pte_bad_status_update &&
				  reference->tracker.walk->position != POSITION_KNOWN);
	if (is_on_unannounced && offset >= segment->closing_offset)
		error = -pte_eos;
	/* Where libipt runs on to after that PSB is the next PSB segment's to confirm. */
	const struct walk *walk = reference->tracker.walk;
	if (error == -pte_nomap && reference->event_offset > segment->closing_offset &&
	    walk->position == POSITION_KNOWN && walk->address == segment->closing.address)
		error = -pte_eos;
	if (error == -pte_eos && segment->is_malformed)
		error = -pte_bad_packet;
	end_with(reference, error, segment->closing.size ? segment->closing.address : 0);
	pt_insn_free_decoder(reference->decoder);
	return skip(reference, segment, error, offset);
}

bool pt_reference_decode(G_GNUC_UNUSED const struct source *source, G_GNUC_UNUSED void *state,
			 const struct chunk *chunk, struct walk *walk, G_GNUC_UNUSED GError **error)
{
	const struct pt_session *session = ((const struct pt_stream *)chunk->origin)->session;
	g_autoptr(GArray) held = ARRAY_OF(struct code_range);
	struct pt_reference reference = {.filters = session->filters, .held = held};
	pt_tracker_begin(&reference.tracker, chunk, walk);
	reference.resync = pt_resync_for(&reference.tracker);
	walk->format = pt_outcome_format(false);
	const GByteArray *bytes = chunk->bytes;
	for (size_t at = 0; at < bytes->len;) {
		struct psb_segment segment = psb_segment_at(bytes, at, reference.is_32_bit);
		walk->lacks_calls = false;
		while (decode_segment(&reference, session, &segment))
			continue;
		g_byte_array_unref(segment.bytes);
		at = segment.end;
	}
	return true;
}
